package rdbload

// A replica is behind its source. If it let a key expire by its own clock, it could lose a key whose deadline the source
// has already extended. So while an import follows, it holds each deadline, by moving it about 35,000 years ahead, and
// leaves it to the source to delete the key. A held deadline needs no record elsewhere, and moves with its key.
const (
	holdMilliseconds = 1 << 50
	// Deadlines from farFuture on, after the year 10,000, stay as they are.
	farFuture = 1 << 48
)

// Hold returns the held form of a deadline in Unix milliseconds. It leaves a held deadline as it is.
func Hold(deadline int64) int64 {
	if deadline >= farFuture {
		return deadline
	}
	return max(deadline, 0) + holdMilliseconds
}

// Release undoes Hold. It leaves any other deadline as it is.
func Release(deadline int64) int64 {
	if deadline < holdMilliseconds || deadline >= holdMilliseconds+farFuture {
		return deadline
	}
	return deadline - holdMilliseconds
}
