// Package archive keeps a folder from which the data can be restored as of any moment.
//
// The folder holds bases and segments. A base is an ordinary backup, and a segment is a stretch of the log.
// A run is a series of segments without a gap, together with the bases that were taken meanwhile.
package archive

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const (
	baseSuffix, segmentSuffix = ".backup", ".log"

	nameTimeLayout = "20060102T150405.000Z"
)

var namePattern = regexp.MustCompile(`^(\d{10})-([0-9a-f]{8})-(\d{1,19})-([0-9T.]+Z)(\.backup|\.log)$`)

// file is a base or a segment. Its name holds all of its fields.
type file struct {
	number int // orders the files, also when a clock has gone back
	run    string
	index  uint64    // is the last log entry in a base, or the last one before a segment
	time   time.Time // is no earlier than any write in a base; for a segment it only informs people
	suffix string
}

func (f file) isBase() bool { return f.suffix == baseSuffix }

func (f file) name() string {
	return fmt.Sprintf("%010d-%s-%d-%s%s", f.number, f.run, f.index, f.time.UTC().Format(nameTimeLayout), f.suffix)
}

// catalog lists the files of an archive, oldest first. It leaves out files with other names.
type catalog struct {
	dir   string
	files []file
}

func readCatalog(dir string) (*catalog, error) {
	entries, err := os.ReadDir(dir)
	c := &catalog{dir: dir}
	for _, entry := range entries {
		fields := namePattern.FindStringSubmatch(entry.Name())
		if fields == nil {
			continue
		}
		f := file{run: fields[2], suffix: fields[5]}
		// If a field does not parse, the name comes out different.
		f.number, _ = strconv.Atoi(fields[1])
		f.index, _ = strconv.ParseUint(fields[3], 10, 64)
		f.time, _ = time.Parse(nameTimeLayout, fields[4])
		if f.name() == entry.Name() {
			c.files = append(c.files, f)
		}
	}
	return c, err
}

func (c *catalog) path(f file) string { return filepath.Join(c.dir, f.name()) }

func (c *catalog) nextNumber() int {
	if len(c.files) == 0 {
		return 1
	}
	return c.files[len(c.files)-1].number + 1
}

func (c *catalog) newest(matches func(file) bool) (f file, found bool) {
	for _, f := range slices.Backward(c.files) {
		if matches(f) {
			return f, true
		}
	}
	return f, false
}

func (c *catalog) baseAt(moment time.Time) (base file, found bool) {
	return c.newest(func(f file) bool { return f.isBase() && !f.time.After(moment) })
}

// segmentsAfter returns the segments that go on from a base, or none if the first of them is missing.
func (c *catalog) segmentsAfter(base file) (segments []file) {
	for _, f := range c.files {
		switch {
		case f.isBase() || f.run != base.run:
		case f.number < base.number && f.index <= base.index:
			segments = []file{f}
		case segments != nil:
			segments = append(segments, f)
		}
	}
	return segments
}

// prune removes the files that no restore to a moment since cutoff needs. Bases go first, so that
// a crash leaves no base without its log.
func (c *catalog) prune(cutoff time.Time) (removed int, err error) {
	base, found := c.baseAt(cutoff)
	if !found {
		return 0, nil
	}
	firstSegment := base
	if segments := c.segmentsAfter(base); segments != nil {
		firstSegment = segments[0]
	}
	for _, isUnneeded := range []func(file) bool{
		func(f file) bool { return f.isBase() && f.number < base.number },
		func(f file) bool { return f.number < firstSegment.number },
	} {
		for i := slices.IndexFunc(c.files, isUnneeded); i >= 0; i = slices.IndexFunc(c.files, isUnneeded) {
			if err := os.Remove(c.path(c.files[i])); err != nil && !os.IsNotExist(err) {
				return removed, err
			}
			c.files = slices.Delete(c.files, i, i+1)
			removed++
		}
	}
	return removed, nil
}
