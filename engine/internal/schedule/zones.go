package schedule

import (
	"archive/zip"
	_ "embed"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// Both archives hold compiled files of the IANA time zone database, which is in the
// public domain. time.LoadLocation would prefer the machine's own copy, which is often older.
var (
	// currentArchive is release 2026c. Only the leader reads it and the log holds the
	// results, so a newer release can replace it at any time.
	//
	//go:embed zoneinfo.zip
	currentArchive string

	// level1Archive is release 2025c, as Go ships it in lib/time. Entries of feature
	// level 1 hold no boundaries and replay with this data, so it must never change.
	//
	//go:embed zoneinfo-level1.zip
	level1Archive string

	currentZones, level1Zones = zonesIn(currentArchive), zonesIn(level1Archive)
)

// ErrUnknownZone means that the zone data has no zone of that name.
var ErrUnknownZone = errors.New("unknown time zone")

// zoneLookup finds a zone by a name such as "Europe/Berlin".
type zoneLookup func(name string) (*time.Location, error)

func zonesIn(archive string) zoneLookup {
	files := sync.OnceValue(func() fs.FS {
		files, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
		if err != nil {
			panic(err)
		}
		return files
	})
	return func(name string) (*time.Location, error) {
		data, err := fs.ReadFile(files(), name)
		if err != nil {
			return nil, ErrUnknownZone
		}
		return time.LoadLocationFromTZData(name, data)
	}
}

func (z zoneLookup) parse(line Line) (Schedule, error) {
	zone, err := z(line.Zone)
	if err != nil {
		return Schedule{}, err
	}
	return Parse(line.Cron, zone)
}
