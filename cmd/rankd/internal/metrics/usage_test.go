package metrics

import (
	"testing"
	"testing/synctest"

	"rankd/engine"
)

func TestABusyEngineDoesNotHoldUpAScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := make(chan int, 1)
		r := usageReader{read: func() (engine.Usage, bool) { return engine.Usage{Tokens: <-tokens}, true }}
		expect := func(want int, wantKnown bool) {
			t.Helper()
			if usage, isKnown := r.get(); usage.Tokens != want || isKnown != wantKnown {
				t.Errorf("got %d tokens, known %v; want %d, %v", usage.Tokens, isKnown, want, wantKnown)
			}
		}
		expect(0, false)
		tokens <- 1
		synctest.Wait()
		expect(1, true)
		expect(1, true)
		// The scrapes have shared one read, or else another would stay blocked and fail the test.
		tokens <- 2
	})
}
