package replica

// PositionKey holds the position as JSON. Each transaction of an import rewrites it.
const PositionKey = "rankd:import:position"

type phase string

const (
	// loading means that the keys in rankd match no offset, so only a snapshot can continue the import.
	loading phase = "loading"
	// following means that the keys are those of the offset, with their deadlines held.
	following phase = "following"
	// drained means that the deadlines are released, and that clients may have taken the keys over.
	drained phase = "drained"
)

// position says how far the data in rankd has come.
type position struct {
	Phase  phase  `json:"phase"`
	Source string `json:"source"` // the address
	// ReplicationID names the source's history, and Offset counts the bytes of its stream that are applied.
	ReplicationID string `json:"replication_id"`
	Offset        int64  `json:"offset"`
	// SelectedDB is the stream's database at the offset, which the source does not repeat when it continues.
	SelectedDB int   `json:"selected_db"`
	Scope      Scope `json:"scope"`
	// Load is drawn anew for each snapshot, so that the marks of slots from before it cover nothing.
	Load string `json:"load,omitempty"`
	// FirstDeadline is the earliest deadline that was released, or 0. From then on, rankd may lack a key of the source.
	FirstDeadline int64 `json:"first_deadline,omitempty"`
	// Writer and Transaction make each stored value unique, so the value tells whether a transaction has applied.
	Writer      string `json:"writer"`
	Transaction int64  `json:"transaction"`
}
