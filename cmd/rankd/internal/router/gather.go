package router

// gatherer answers a command that covers all groups.
type gatherer func(request *Request)

func (r *Router) answerForAllGroups(request *Request, gather gatherer) { gather(request) }
