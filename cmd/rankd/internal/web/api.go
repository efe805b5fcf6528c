package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/metrics"
	"rankd/cmd/rankd/internal/toplist"
	"rankd/engine"
)

// The routes under /api serve only the embedded page, and change with it. Each route reads a bounded
// number of rows in O(log n), whatever the size of the data.

var errNoBoard = errors.New("there is no such board")

func answerJSON[T any](shared *site, answer func(*site, url.Values) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, account := *shared, shared.server.OpenAccount()
		defer account.Close()
		s.quota = &quota{charge: account.NewCharge()}
		result, err := answer(&s, r.URL.Query())
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // If this fails, the page asks again.
	})
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if errors.Is(err, errNoBoard) {
		status = http.StatusNotFound
	}
	http.Error(w, err.Error(), status)
}

type statusView struct {
	Version       string           `json:"version"`
	Node          string           `json:"node"`
	Seconds       float64          `json:"seconds"`
	Clients       int              `json:"clients"`
	Commands      int              `json:"commands"`
	ResidentBytes int              `json:"residentBytes"`
	Latencies     []metrics.Bucket `json:"latencies"`
	Members       []memberView     `json:"members"`
}

type memberView struct {
	Name    string  `json:"name"`
	Address string  `json:"address"`
	Role    string  `json:"role"`
	State   string  `json:"state"`
	Lag     *uint64 `json:"lag"`
}

func (s *site) status(url.Values) (statusView, error) {
	f, cluster := s.server.Stats(), s.node.LeaderStatus()
	view := statusView{
		Version: s.server.Version, Node: s.server.Settings().NodeID, Seconds: f.Uptime.Seconds(), Clients: f.Clients,
		Commands: f.Commands, ResidentBytes: cmp.Or(memory.Resident(), f.UsedBytes), Latencies: s.metrics.Latencies(), Members: []memberView{},
	}
	for _, m := range cluster.Members {
		member := memberView{Name: m.Name, Address: m.ClientAddress, Role: cluster.RoleOf(m), State: cluster.StateOf(m)}
		if cluster.IsLeader() && m.MatchIndex > 0 {
			member.Lag = new(cluster.LagOf(m))
		}
		view.Members = append(view.Members, member)
	}
	return view, nil
}

type boardsView struct {
	Boards  []boardEntry `json:"boards"`
	Partial bool         `json:"partial"`
}

type boardEntry struct {
	DB   int   `json:"db"`
	Name name  `json:"name"`
	Size int64 `json:"size"`
}

// boards lists the boards that match the filter among a bounded number of keys. It also looks up the key
// whose whole name is the filter, so that any board can be found.
func (s *site) boards(query url.Values) (boardsView, error) {
	const scannedKeys, shown = 5000, 100
	view, filter := boardsView{Boards: []boardEntry{}}, query.Get("filter")
	pattern := "*" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(filter) + "*"
	for db := range engine.Databases {
		found, err := s.read(db, []string{"scan", "0", "match", pattern, "type", "zset", "count", strconv.Itoa(scannedKeys)}, []string{"type", filter})
		if err != nil {
			return view, err
		}
		var names []string
		for _, key := range found[0].items()[1].items() {
			names = append(names, key.String())
		}
		if found[1].String() == "zset" && !slices.Contains(names, filter) {
			names = append(names, filter)
		}
		var counts [][]string
		for _, key := range names {
			counts = append(counts, []string{"zcard", key})
		}
		sizes, err := s.read(db, counts...)
		if err != nil {
			return view, err
		}
		for i, key := range names {
			view.Boards = append(view.Boards, boardEntry{db, nameOf(key), sizes[i].Int()})
		}
		view.Partial = view.Partial || found[0].items()[0].String() != "0"
	}
	weight := func(b boardEntry) int64 {
		if b.Name.Text == filter {
			return math.MaxInt64
		}
		return b.Size
	}
	slices.SortFunc(view.Boards, func(a, b boardEntry) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Name.Text, b.Name.Text))
	})
	view.Partial, view.Boards = view.Partial || len(view.Boards) > shown, view.Boards[:min(len(view.Boards), shown)]
	return view, nil
}

type boardView struct {
	Name   name              `json:"name"`
	Info   map[string]string `json:"info"`
	Top    []row             `json:"top"`
	Player map[string]string `json:"player"`
	Around []row             `json:"around"`
}

type row struct {
	Rank   int64  `json:"rank"`
	Member name   `json:"member"`
	Score  string `json:"score"`
	Data   string `json:"data,omitempty"` // shortened, and quoted unless it is UTF-8
}

func newRow(rank int64, member, score, data string) row {
	shown := row{Rank: rank, Member: nameOf(member), Score: score}
	if data != "" {
		shown.Data = nameOf(data).Text
	}
	return shown
}

func rowsOf(r reply) []row {
	rows := []row{}
	for _, item := range r.items() {
		cells, data := item.items(), ""
		if len(cells) > 3 {
			data = cells[3].String()
		}
		rows = append(rows, newRow(cells[0].Int(), cells[1].String(), cells[2].String(), data))
	}
	return rows
}

func databaseOf(query url.Values) (int, error) {
	db, err := strconv.Atoi(query.Get("db"))
	if err != nil || db < 0 || db >= engine.Databases {
		return 0, errNoBoard
	}
	return db, nil
}

// readBoard runs commands on the board that the query names. It returns errNoBoard if the key is missing
// or is not a sorted set.
func (s *site) readBoard(query url.Values, commands ...[]string) ([]reply, error) {
	db, err := databaseOf(query)
	if err != nil {
		return nil, err
	}
	replies, err := s.read(db, append(commands, []string{"exists", query.Get("key")})...)
	if err == nil && replies[len(commands)].Int() == 0 || err != nil && strings.HasPrefix(err.Error(), "WRONGTYPE") {
		return nil, errNoBoard
	}
	return replies, err
}

// topRows is the length of the console's top list.
const topRows = 100

// board leaves the top list empty if the query has top=no. The page asks so, since it gets the list from a stream.
func (s *site) board(query url.Values) (boardView, error) {
	key, member, count := query.Get("key"), query.Get("member"), topRows
	if query.Get("top") == "no" {
		count = 0
	}
	top, around := []string{"lb.top", key, strconv.Itoa(count)}, []string{"lb.around", key, member, "3"}
	if s.node.Engine().Level() >= toplist.DataLevel {
		top, around = append(top, "withdata"), append(around, "withdata")
	}
	r, err := s.readBoard(query, []string{"lb.info", key}, top, []string{"lb.rank", key, member}, around)
	if err != nil {
		return boardView{}, err
	}
	info := r[0].fields()
	if fields := describeFields(r[0]); fields != "" {
		info["fields"] = fields
	}
	return boardView{nameOf(key), info, rowsOf(r[1]), r[2].fields(), rowsOf(r[3])}, nil
}

// describeFields returns a text such as "wins DESC, time ASC", or "" for a board without FIELDS.
func describeFields(info reply) string {
	var fields []string
	for _, field := range info.field("fields").items() {
		cells := field.items()
		fields = append(fields, nameOf(cells[0].String()).Text+" "+cells[1].String())
	}
	return strings.Join(fields, ", ")
}

type shapeView struct {
	Bins   []span `json:"bins"`
	Shards []span `json:"shards"`
}

type span struct {
	Low     string `json:"low"`
	High    string `json:"high"`
	Members int64  `json:"members"`
}

// shape returns the board's shards and a histogram of its scores. The width of the bins ignores the most
// extreme scores, because outliers would squeeze all other scores into one bin. Of a score with FIELDS, the
// view has only the first field.
func (s *site) shape(query url.Values) (shapeView, error) {
	view, key := shapeView{Bins: []span{}, Shards: []span{}}, query.Get("key")
	r, err := s.readBoard(query, []string{"lb.info", key, "shards"}, []string{"lb.cutoff", key, "0.1", "99.9"}, []string{"lb.info", key})
	if err != nil || r[0].Count == 0 {
		return view, err
	}
	for _, shard := range r[0].items() {
		cells := shard.items()
		view.Shards = append(view.Shards, span{cells[1].String(), cells[2].String(), cells[0].Int()})
	}
	a, b := firstField(r[1].items()[0]), firstField(r[1].items()[1])
	inner := innerEdges(min(a, b), max(a, b))
	if describeFields(r[2]) != "" {
		if err := s.setExactBounds(query, view.Shards, r[2]); err != nil {
			return view, err
		}
		// An edge has 15 digits, so among larger numbers it may fall outside the scores.
		inner = slices.DeleteFunc(inner, func(edge string) bool {
			n, _ := strconv.ParseFloat(edge, 64)
			return n <= min(a, b) || n > max(a, b)
		})
	}
	edges := slices.Concat([]string{view.Shards[0].Low}, inner, []string{view.Shards[len(view.Shards)-1].High})
	var counts [][]string
	for i, low := range edges[:len(edges)-1] {
		counts = append(counts, []string{"zcount", key, low, "(" + edges[i+1]})
	}
	counts[len(counts)-1][3] = edges[len(counts)]
	r, err = s.readBoard(query, counts...)
	if err != nil {
		return view, err
	}
	for i := range counts {
		view.Bins = append(view.Bins, span{edges[i], edges[i+1], r[i].Int()})
	}
	return view, nil
}

func firstField(score reply) float64 {
	first, _, _ := strings.Cut(score.String(), ",")
	n, _ := strconv.ParseFloat(first, 64)
	return n
}

// setExactBounds replaces the bounds of the shards, which are doubles, with the first fields of their outermost rows.
func (s *site) setExactBounds(query url.Values, shards []span, info reply) error {
	var reads [][]string
	var bounds []*string
	below, size := int64(0), info.field("size").Int()
	ask := func(bound *string, place int64) {
		if info.field("order").String() != "ASC" {
			place = size - 1 - place
		}
		reads, bounds = append(reads, []string{"lb.top", query.Get("key"), "1", "offset", strconv.FormatInt(place, 10)}), append(bounds, bound)
	}
	for i := range shards {
		ask(&shards[i].Low, below)
		below += shards[i].Members
		ask(&shards[i].High, below-1)
	}
	r, err := s.readBoard(query, reads...)
	for i := 0; i < len(bounds) && err == nil; i++ {
		if rows := rowsOf(r[i]); len(rows) > 0 { // The board may have shrunk since its shards were listed.
			*bounds[i], _, _ = strings.Cut(rows[0].Score, ",")
		}
	}
	return err
}

// innerEdges returns the boundaries between the bins. They are round numbers, so that integer scores do
// not fall unevenly into the bins.
func innerEdges(low, high float64) (edges []string) {
	const mostBins = 48
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostBins)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > mostBins {
			step *= factor
		}
	}
	if low == math.Trunc(low) && high == math.Trunc(high) {
		step = max(step, 1)
	}
	for i := 1.0; i <= mostBins && (math.Floor(low/step)+i)*step <= high; i++ {
		edges = append(edges, strconv.FormatFloat((math.Floor(low/step)+i)*step, 'g', 15, 64))
	}
	return slices.Compact(edges)
}
