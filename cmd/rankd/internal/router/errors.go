package router

import (
	"fmt"
	"strings"
)

const (
	// notDoneCode goes before an error that must not make a client repeat its whole pipeline.
	notDoneCode = "NOTDONE "
	// seeStatus is for slots that have no owner at all, as after a restore from an old backup.
	seeStatus = ". If this lasts, see 'rankd cluster status'"

	errNotDone    = "TRYAGAIN the command was not done: "
	errNotLeader  = errNotDone + "the group's leader has changed"
	errBehind     = errNotDone + "the group has yet to catch up with the users and bans"
	errSlotsMove  = errNotDone + "no group serves some slots now; they may be moving" + seeStatus
	errBoardBusy  = errNotDone + "the spread board is in the middle of a change"
	errPartlyDone = "UNKNOWN the write may have been done for only some of its keys: "

	errNoMemoryForCalls      = "OOM the command needs more memory than 'maxmemory' leaves for clients"
	errNoMemoryForReply      = "OOM the reply needs more memory than 'maxmemory' leaves for clients; ask for it in pages"
	errNoMemoryForWriteReply = "UNKNOWN the write may or may not have been done: the replies need more memory than 'maxmemory' leaves for clients"
	errReplyTooLarge         = "ERR the reply is larger than client-output-limit allows; ask for it in pages"
)

func errUnserved(slot int) string {
	return fmt.Sprintf("%sno group serves slot %d now; it may be moving%s", errNotDone, slot, seeStatus)
}

func errLost(group string) string {
	return "UNKNOWN the write may or may not have been done: the leader of the group " + group + " was lost"
}

func errPartLost(parts int) string {
	return fmt.Sprintf("SPREAD a part of the board is missing; restore its group from a backup, or make the part anew and empty with LB.ALTER key PARTS %d", parts)
}

func errUnreachable(group string) string {
	return errNotDone + "no leader of the group " + group + " took it"
}

func isUnknown(failure string) bool { return strings.HasPrefix(failure, "UNKNOWN ") }
