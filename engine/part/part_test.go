package part

import (
	"bytes"
	"reflect"
	"strconv"
	"testing"

	"rankd/engine/slot"
)

func TestKeysHaveTheirSlotAndParseBack(t *testing.T) {
	for n := range slot.Count {
		layout := Layout{ID: uint64(n) * 0x7d7b7d7b7d7b, Slots: []uint16{0, uint16(n)}}
		for _, board := range []string{"", "ladder", "{a}b}"} {
			key := layout.Key([]byte(board), 1)
			name, isPart := Parse(key)
			if slot.Of(key) != n || !isPart || string(name.Board) != board || name.ID != layout.ID || name.Index != 1 {
				t.Fatalf("%q has slot %d and parses as %+v", key, slot.Of(key), name)
			}
		}
	}
}

func TestOtherKeysAreNotParts(t *testing.T) {
	whole := (&Layout{Slots: []uint16{7}}).Key(nil, 0)
	for _, key := range [][]byte{nil, []byte("{weekly}:season:1:and:much:more"), whole[1:], whole[:len(whole)-1]} {
		if !bytes.Equal(Visible(key), key) {
			t.Errorf("%q counts as a part", key)
		}
	}
}

func TestMembersSpreadEvenly(t *testing.T) {
	const parts, each = 12, 10_000
	var counts [parts]int
	for i := range parts * each {
		counts[Of([]byte("player:"+strconv.Itoa(i)), parts)]++
	}
	for _, n := range counts {
		if n < each*96/100 || n > each*104/100 {
			t.Fatalf("the parts have %v members", counts)
		}
	}
}

func TestTheHashIsPartOfTheFormat(t *testing.T) {
	// XXH3 of no bytes is 0x2d06800538d394c2, whose first ten bits are 180.
	if index := Of(nil, Max); index != 180 {
		t.Fatalf("the empty member is in part %d", index)
	}
}

func TestLayoutEncoding(t *testing.T) {
	layout := Layout{ID: 1 << 63, Slots: []uint16{16383, 0, 9}}
	encoded, _ := layout.AppendBinary(nil)
	var decoded Layout
	if err := decoded.UnmarshalBinary(encoded); err != nil || !reflect.DeepEqual(decoded, layout) {
		t.Fatalf("got %v, %v", decoded, err)
	}
	for _, bad := range [][]byte{nil, encoded[:10], encoded[:13], append(encoded[:12:12], 0x40, 0)} {
		if decoded.UnmarshalBinary(bad) == nil {
			t.Errorf("%x was accepted", bad)
		}
	}
}
