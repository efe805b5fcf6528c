package server

import (
	"time"

	"rankd/cmd/rankd/internal/budget"
)

// Wait is what a client needs from its driver before Process can go on.
//
// A driver serves a client by calling Process, doing what the result asks, and calling
// Process again. It may serve other clients meanwhile, and may make the calls for one client
// from any goroutine, but never two at once. The one exception is that
// SendPushes may run while Receive waits for its source.
type Wait int

const (
	// WaitInput says that all input has been answered. The driver waits until bytes arrive, which
	// it hands to Receive, or until Transport.Wake is called, or until the client's Deadline.
	WaitInput Wait = iota
	// WaitBlocked says that a command such as BZPOPMIN or WAIT is blocked. The driver does the same
	// as for WaitInput, because reading is the only way to learn that the client has left.
	WaitBlocked
	// WaitNode says that calls are ready for the node, where a write waits for the log and a
	// read may wait for a barrier. The driver has the node run Request, and then calls Answered.
	WaitNode
	// WaitOutput says that the transport's queue holds too much of the memory budget. The
	// driver pauses for about OutputPollInterval, and reads no input meanwhile.
	WaitOutput
	// WaitTask says that the next step may block, as SAVE or a wait for memory does. The
	// driver calls RunTask on a goroutine that no other client depends on.
	WaitTask
	// Closed says that the client has ended. The driver sends what the transport has
	// queued, closes the connection, and calls Release.
	Closed
)

// OutputPollInterval is how long a driver pauses after WaitOutput.
const OutputPollInterval = time.Millisecond

// Transport is a driver's connection to one client. Its methods may be called from any
// goroutine, although the two writes are never called concurrently. Only Close may block.
type Transport interface {
	// Write sends or queues all of data, unless the connection has failed. Clients send a whole
	// pipeline before they read any reply, so a write that waited could deadlock with them.
	Write(data []byte) (n int, err error)
	// WriteOwned is like Write, but it takes over the buffer and its charge, and so need not copy it.
	WriteOwned(buffer []byte, charge *budget.Charge) (n int, err error)

	// QueuedBytes is the size of the output that has yet to be sent. The server bounds it.
	QueuedBytes() int
	// HeldBytes is the memory of the queue, which the transport charges to Client.Account.
	HeldBytes() int
	// SinceProgress is how long the peer has taken nothing from the queue, or 0 if the queue is empty.
	SinceProgress() time.Duration

	// Wake ends the client's current WaitInput or WaitBlocked, or else its next one.
	Wake()
	// SchedulePushes asks the driver to call SendPushes as soon as the client is in WaitInput
	// or WaitBlocked. The server holds locks meanwhile, so the driver must not call it directly.
	SchedulePushes()

	// Close disconnects the client, and makes its input fail. It may wait for a read to return.
	Close()
	// Abort frees the queue at once, and then disconnects the client in the background.
	Abort()

	RemoteAddress() string
	LocalAddress() string
}
