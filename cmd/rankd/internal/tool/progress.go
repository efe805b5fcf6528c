package tool

import (
	"cmp"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// newProgress shows a bar on a terminal, and nothing elsewhere. A total of -1 is unknown.
func newProgress(label string, total int64, inBytes bool) *progressbar.ProgressBar {
	return progressbar.NewOptions64(cmp.Or(total, -1),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(label), progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
}

// clearProgress leaves the line free for a result or an error.
func clearProgress(bar *progressbar.ProgressBar) { _ = bar.Finish() }
