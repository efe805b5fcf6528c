package web

import "rankd/cmd/rankd/internal/budget"

// quota charges the engine's replies for one HTTP request to the clients' memory budget, until the request
// has been answered.
type quota struct {
	charge    budget.Charge
	readBytes int // the size of the request's earlier replies
}

// Allows implements resp.Quota.
func (q *quota) Allows(totalBytes int) bool {
	const copies = 6 // A name is also held as a string, escaped for a URL, and in JSON.
	return q.charge.Require(copies*(q.readBytes+totalBytes)) == nil
}
