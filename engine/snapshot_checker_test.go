package engine

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"rankd/engine/internal/wire"
)

func framesOfFormat(format int) []byte {
	header := wire.AppendInt(nil, format)
	if format >= partsLevel {
		header = wire.AppendInt(header, 1)
	}
	var stream bytes.Buffer
	for _, payload := range [][]byte{header, nil, bytes.Repeat([]byte("records"), 20)} {
		_ = wire.WriteFrame(&stream, payload)
	}
	return stream.Bytes()
}

func checkInPieces(stream []byte, pieceBytes int) error {
	checker := NewSnapshotChecker()
	for piece := range slices.Chunk(stream, pieceBytes) {
		if _, err := checker.Write(piece); err != nil {
			return err
		}
	}
	return checker.Close()
}

func TestSnapshotCheckerTellsDamageFromANewerFormat(t *testing.T) {
	for _, pieceBytes := range []int{1, 5, 12, 13, 1000} {
		for _, format := range []int{1, partsLevel} {
			if err := checkInPieces(framesOfFormat(format), pieceBytes); err != nil {
				t.Errorf("an intact snapshot of format %d in pieces of %d gave %v", format, pieceBytes, err)
			}
		}
		if err := checkInPieces(framesOfFormat(99), pieceBytes); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("a newer snapshot in pieces of %d gave %v", pieceBytes, err)
		}
		for _, intact := range [][]byte{framesOfFormat(1), framesOfFormat(99)} {
			damaged := [][]byte{nil, intact[:len(intact)-1], append(bytes.Clone(intact), 0)}
			for bit := range 8 * len(intact) {
				flipped := bytes.Clone(intact)
				flipped[bit/8] ^= 1 << (bit % 8)
				damaged = append(damaged, flipped)
			}
			for _, stream := range damaged {
				if err := checkInPieces(stream, pieceBytes); err == nil || errors.Is(err, errors.ErrUnsupported) {
					t.Fatalf("%x in pieces of %d gave %v", stream, pieceBytes, err)
				}
			}
		}
	}
}
