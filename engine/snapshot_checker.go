package engine

import (
	"bytes"
	"errors"
	"io"

	"rankd/engine/internal/wire"
)

// NewSnapshotChecker returns a writer that verifies a snapshot's checksums as it
// streams by, in constant memory and without parsing its records. The caller has to
// know that no frames are missing at the end. For a snapshot that is intact but of
// a format that this version does not read, Close returns errors.ErrUnsupported.
func NewSnapshotChecker() io.WriteCloser { return new(snapshotChecker) }

type snapshotChecker struct {
	frames   wire.FrameChecker
	start    [64]byte // holds the first frame
	startLen int
}

func (c *snapshotChecker) Write(data []byte) (int, error) {
	c.startLen += copy(c.start[c.startLen:], data)
	return c.frames.Write(data)
}

func (c *snapshotChecker) Close() error {
	if err := c.frames.Close(); err != nil {
		return err
	}
	first, err := wire.NewFrameReader(bytes.NewReader(c.start[:c.startLen])).Next()
	if err != nil {
		return unsupportedFormat{errors.New("the snapshot starts with a frame that this version does not read")}
	}
	header := wire.Reader{Data: first}
	return checkFormat("snapshot", header.Int())
}

type unsupportedFormat struct{ error }

func (unsupportedFormat) Is(target error) bool { return target == errors.ErrUnsupported }
