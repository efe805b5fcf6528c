package server

import (
	"errors"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/frame"
	"rankd/cmd/rankd/internal/reply"
)

var (
	// commandLimits leave room for a command of 64 MiB or a million arguments.
	commandLimits = frame.Limits{CommandBytes: config.CommandBytes, Args: 4 << 20}
	// unauthenticatedLimits apply until the client has given the password.
	unauthenticatedLimits = frame.Limits{CommandBytes: 16 << 10, Args: 10}
)

// input holds the bytes that a client has sent and that have not been dispatched.
type input struct {
	frame.Reader
	receivedBytes int   // since the latest wait for input began
	err           error // why the latest read failed, if it did
}

// errWhileBlocked returns the last reply for a blocked client whose input has ended or has piled up.
func (in *input) errWhileBlocked() error {
	switch {
	case errors.Is(in.err, frame.ErrNoMemory):
		return reply.Error("OOM the commands behind a blocking pop need more memory than 'maxmemory' leaves for clients")
	case in.err != nil:
		return reply.Error("ERR the connection ended during a blocking pop")
	case in.Buffered() > commandLimits.CommandBytes:
		return reply.Errorf("ERR more than %d bytes of commands wait behind a blocking pop", commandLimits.CommandBytes)
	}
	return nil
}

// forgetOverflow lets a client go on whose buffer filled up just as its blocking call was served.
func (in *input) forgetOverflow() {
	if errors.Is(in.err, frame.ErrNoMemory) {
		in.err = nil
	}
}

func (in *input) free() {
	in.Charge.Set(0)
	in.Reader = frame.Reader{}
}
