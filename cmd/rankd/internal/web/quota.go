package web

import "rankd/cmd/rankd/internal/budget"

// quota charges the replies behind one HTTP request to the clients' budget, until it has been answered.
type quota struct {
	charge    budget.Charge
	readBytes int // of the earlier replies
}

// Allows implements resp.Quota.
func (q *quota) Allows(totalBytes int) bool {
	const copies = 6 // A name is also held as a string, escaped for a URL, and in JSON.
	return q.charge.Require(copies*(q.readBytes+totalBytes)) == nil
}
