package peer

import (
	"io"
	"net/http"
	"strings"
	"time"
)

// readQuestion reads the body of a call, and fails only if the body is too large or stops arriving.
func readQuestion(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limitBytes := int64(maxCallBytes)
	if r.URL.Path == StatusPath {
		limitBytes = maxStatusCallBytes
	}
	if r.ContentLength > limitBytes {
		return nil, &http.MaxBytesError{Limit: limitBytes}
	}
	control := http.NewResponseController(w)
	extend := func() { _ = control.SetReadDeadline(time.Now().Add(stallTimeout)) } // If this fails, the read fails too.
	body, err := readBody(watchedReader{http.MaxBytesReader(w, r.Body, limitBytes), extend}, r.ContentLength)
	if err != nil {
		return nil, err
	}
	return body, control.SetReadDeadline(time.Time{})
}

// readAnswer reads the body of a response, and calls extend before each read.
func readAnswer(response *http.Response, extend func()) ([]byte, error) {
	defer func() { _ = response.Body.Close() }() // The body was only read.
	body, err := readBody(watchedReader{response.Body, extend}, response.ContentLength)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		return nil, Refusal(strings.TrimSpace(string(body)))
	}
	return body, err
}

// readBody allocates only once if the size is known. A node of the first release gives no size for a long answer.
func readBody(source io.Reader, sizeBytes int64) ([]byte, error) {
	if sizeBytes < 0 || sizeBytes > maxCallBytes {
		return io.ReadAll(source)
	}
	body := make([]byte, sizeBytes)
	_, err := io.ReadFull(source, body)
	return body, err
}

// watchedReader extends a deadline before each read.
type watchedReader struct {
	source io.Reader
	extend func()
}

func (r watchedReader) Read(buffer []byte) (int, error) {
	r.extend()
	return r.source.Read(buffer)
}
