package rdb

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// These files were saved by testdata/make.sh.
var servers = []string{"redis-6.2", "redis-7.4", "redis-8.8", "valkey-9.1"}

func fixture(t testing.TB, server string) []byte {
	data, err := os.ReadFile("testdata/" + server + ".rdb")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// describer notes each part of a value as text.
type describer struct{ parts []string }

func (d *describer) note(format string, args ...any) error {
	d.parts = append(d.parts, fmt.Sprintf(format, args...))
	return nil
}

func (d *describer) Element(element []byte) error            { return d.note("%s", element) }
func (d *describer) Member(name []byte, score float64) error { return d.note("%s=%v", name, score) }
func (d *describer) Entry(id ID, pairs [][]byte) error       { return d.note("%s%s", id.Bytes(), pairs) }

func (d *describer) Field(name, value []byte, deadline int64) error {
	if deadline == NoDeadline {
		return d.note("%s=%s", name, value)
	}
	return d.note("%s=%s@%d", name, value, deadline)
}

func (d *describer) Group(g *Group) error {
	var pending []string
	for _, p := range g.Pending {
		pending = append(pending, fmt.Sprintf("%s:%d*%d", p.ID.Bytes(), p.Consumer, p.Deliveries))
	}
	return d.note("%s@%s%s%s", g.Name, g.LastID.Bytes(), g.Consumers, pending)
}

func (d *describer) StreamEnd(s StreamState) error {
	return d.note("last=%s deleted=%s added=%d tokens=%d", s.LastID.Bytes(), s.MaxDeletedID.Bytes(), s.EntriesAdded, len(s.Tokens))
}

func describe(source io.Reader) (map[string]string, error) {
	r, err := NewReader(source)
	keys := map[string]string{}
	for err == nil {
		var key Key
		var d describer
		key, err = r.Next()
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err == nil {
			err = r.ReadValue(&d)
		}
		if key.Type != List && key.Type != Stream {
			slices.Sort(d.parts)
		}
		keys[fmt.Sprintf("%d %s %s %d", key.DB, key.Type, key.Name, key.Deadline)] = strings.Join(d.parts, " ")
	}
	return nil, err
}

func expectedKeys(server string) map[string]string {
	long := strings.Repeat("0", 16378)
	const entries = "2-0[a 2] 2-5[b 3 c 4] 3-0[a 5] g@2-0[ada bob][1-1:0*1 2-0:1*7] last=3-0 "
	keys := map[string]string{
		"0 string text 4102444800000": "hello",
		"0 string small -1":           "-7",
		"0 string medium -1":          "-30000",
		"0 string large -1":           "2000000000",
		"0 string compressed -1":      long,
		"0 list list -1":              "0 12 -100 4000 -30000 8000000 -2000000000 9000000000000  " + long + " last " + long[:70],
		"0 set intset -1":             "-5 70000",
		"0 set smallset -1":           "a",
		"0 set set -1":                long,
		"0 zset smallzset -1":         "7=3 a=1.5 b=-Inf",
		"0 zset zset -1":              "a=1 b=2.25 c=+Inf d=-1e+300",
		"0 hash smallhash -1":         "f=1 g=v",
		"0 hash hash -1":              "a=1 b=2 c=3 d=4",
		"0 stream stream -1":          entries + "deleted=1-1 added=4 tokens=0",
		"3 string other -1":           "db",
		"3 hash smallexpiring -1":     "a=1@4102444800000 b=2",
		"3 hash expiring -1":          "a=1@4102444800000 b=2 c=3@4102444800005 d=4",
		"3 stream released -1":        "4102444800000-0[a 1] g@4102444800000-0[ada][4102444800000-0:0*1] last=4102444800000-0 deleted=0-0 added=1 tokens=0",
	}
	switch server {
	case "redis-6.2":
		keys["0 stream stream -1"] = entries + "deleted=0-0 added=3 tokens=0"
		keys["3 hash smallexpiring -1"], keys["3 hash expiring -1"] = "a=1 b=2", "a=1 b=2 c=3 d=4"
	case "redis-8.8":
		keys["3 array array -1"] = ""
		keys["3 stream released -1"] = "4102444800000-0[a 1] g@4102444800000-0[ada][4102444800000-0:-1*1] last=4102444800000-0 deleted=0-0 added=1 tokens=1"
	}
	return keys
}

func TestReadsWhatEachServerSaves(t *testing.T) {
	for _, server := range servers {
		got, err := describe(iotest.OneByteReader(bytes.NewReader(fixture(t, server))))
		if want := expectedKeys(server); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s gave %v and\n%.200q\nwant\n%.200q", server, err, got, want)
		}
	}
}

func TestReadsTheFormsThatOnlyOldServersOrModulesWrite(t *testing.T) {
	const (
		plainList   = "\x01\x01l\x02\x01a\xc0\x05"
		textScores  = "\xfd\x10\x00\x00\x00\x03\x01z\x02\x01a\x031.5\x01b\xfe"
		moduleData  = "\xf7\x09\x02\x02\x05\x01x\x00"
		moduleValue = "\xf3\x01spec\x01\x07\x00\x07\x01m\x09\x03four\x04eight...\x00"
		slotSizes   = "\xf4\x01\x02\x03"
	)
	got, err := describe(strings.NewReader("REDIS0004" + plainList + textScores + moduleData + moduleValue + slotSizes + "\xff"))
	want := map[string]string{"0 list l -1": "a 5", "0 zset z 16000": "a=1.5 b=+Inf", "0 module m -1": ""}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

// check reads a snapshot without looking at its values.
func check(data []byte) error {
	r, err := NewReader(bytes.NewReader(data))
	for err == nil {
		_, err = r.Next()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func TestEveryCutAndEveryChangedByteIsAnError(t *testing.T) {
	for _, server := range []string{"redis-6.2", "redis-8.8"} {
		data := fixture(t, server)
		for i := len("REDIS0000"); i < len(data); i++ {
			if err := check(data[:i]); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s cut at byte %d gave %v", server, i, err)
			}
			changed := slices.Clone(data)
			changed[i] ^= 1 << (i % 8)
			if err := check(changed); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s with byte %d changed gave %v", server, i, err)
			}
		}
		if err := check(append(data, '*')); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s with a byte after its end gave %v", server, err)
		}
	}
}

func TestOtherInputIsNotAnRDB(t *testing.T) {
	for _, text := range []string{"", "ada,1200\n", "000000009", "REDIS,1200\n"} {
		if err := check([]byte(text)); !errors.Is(err, ErrNotRDB) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if err := check([]byte("REDIS0015\xff")); err == nil || !strings.Contains(err.Error(), "version 15") {
		t.Errorf("a newer version gave %v", err)
	}
}

// FuzzReader checks that no input crashes the reader, and that the result does not depend on how the input arrives.
func FuzzReader(f *testing.F) {
	for _, server := range servers {
		data := fixture(f, server)
		clear(data[len(data)-8:]) // Without a checksum, a changed file can still be valid.
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, errWhole := describe(bytes.NewReader(data))
		bytewise, errBytewise := describe(iotest.OneByteReader(bytes.NewReader(data)))
		if !maps.Equal(whole, bytewise) || (errWhole == nil) != (errBytewise == nil) || (errWhole == nil) != (check(data) == nil) {
			t.Errorf("one read gave %v, and reads of single bytes gave %v", errWhole, errBytewise)
		}
		if r, _, err := NewPayloadReader(data[min(len(data), len("REDIS0000")):]); err == nil {
			_ = r.ReadValue(Discard{})
		}
	})
}
