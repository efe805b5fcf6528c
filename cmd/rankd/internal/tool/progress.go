package tool

import (
	"cmp"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// newProgress returns a bar that is visible only on a terminal. A total of -1 means that the total is
// unknown.
func newProgress(label string, total int64, inBytes bool) *progressbar.ProgressBar {
	return progressbar.NewOptions64(cmp.Or(total, -1),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(label), progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
}

// clearProgress erases the bar, so that a result or an error can be printed on its line.
func clearProgress(bar *progressbar.ProgressBar) { _ = bar.Finish() }
