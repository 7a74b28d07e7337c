package browsertest

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"anteroom/service/internal/testkit/needtest"
)

// shared is the one Chromium of a package's tests, as starting it takes longer than most of them.
var shared struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func chromium(t testing.TB) context.Context {
	t.Helper()
	program := needtest.Program(t, "chromium")
	shared.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program),
			chromedp.DisableGPU,
			chromedp.WSURLReadTimeout(patience),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root otherwise
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("disable-quic", true),
			chromedp.Flag("hide-scrollbars", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
			// Headless Chromium claims to have no mouse.
			chromedp.Flag("blink-settings", "primaryHoverType=2,primaryPointerType=4"),
		)
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, closeTab := chromedp.NewContext(allocator)
		shared.ctx, shared.stop = ctx, func() { closeTab(); stop() }
		_, shared.err = chromedp.Run(ctx, chromedp.Title())
	})
	require.NoError(t, shared.err)
	return shared.ctx
}

// Close ends the browser and removes its files. TestMain calls it.
func Close() {
	if shared.stop != nil {
		shared.stop()
	}
}
