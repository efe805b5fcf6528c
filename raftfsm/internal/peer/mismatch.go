package peer

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
)

// explain adds the likely cause to the failure of a call, if the other end has never answered this
// node and seems to speak another protocol. A node that has answered before has more likely just stopped.
func (l *Link) explain(address string, err error) error {
	_, hasAnswered := l.answered.Load(address)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	isCutOff := errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case hasAnswered:
	case strings.Contains(err.Error(), "malformed HTTP"): // net/http has no type for this error.
		return fmt.Errorf("%s is not a Raft port, and may be a port for clients (%w)", address, err)
	case isNotTLS:
		return fmt.Errorf("%s is not a Raft port, or its node lacks --raft-cert-file (%w)", address, err)
	case l.secure == nil && (isCutOff || strings.Contains(err.Error(), "HTTP request to an HTTPS server")):
		return fmt.Errorf("%w; if that node uses TLS, this one needs --raft-cert-file, --raft-key-file and --raft-ca-cert-file", err)
	}
	return err
}
