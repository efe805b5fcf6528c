package tool

import (
	"errors"
	"fmt"
	"slices"

	"rankd/engine"
)

// finishChanges ends the changes of spread boards that were under way, in data that has all slots. The node's own
// driver would do that too, but not under --frozen, where the fenced parts would then answer no read.
// A board that is being spread serves as it is.
func finishChanges(data *engine.Engine) error {
	link := &offlineLink{data: data}
	link.driver = engine.NewSpreadDriver(data, link)
	boards := gatherBoards(data.SpreadKeys())
	due, _ := link.driver.Due(data.Time())
	for _, name := range slices.DeleteFunc(due, func(name []byte) bool { return findHead(boards, name).isCopying() }) {
		if err := link.driver.Finish(name); err != nil {
			return fmt.Errorf("finishing a change to the spread board %q: %w", name, err)
		}
	}
	return nil
}

// offlineLink is the engine.SpreadLink of data that no node serves.
type offlineLink struct {
	data   *engine.Engine
	driver *engine.SpreadDriver
}

var errOffline = errors.New("a restore spreads no board")

func (l *offlineLink) Run(request *engine.Request) { applyRequest(l.data, request) }

func (l *offlineLink) Reach([]uint16) error { return nil }

func (l *offlineLink) Place(int) ([]uint16, error) { return nil, errOffline }

func (l *offlineLink) Copy([]byte) error { return errOffline }

func (l *offlineLink) Prepare([]engine.Call) error { return nil }

func (l *offlineLink) Survey(board []byte) ([][]byte, error) {
	return [][]byte{l.driver.Describe(board)}, nil
}
