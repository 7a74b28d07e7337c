package projection_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/projection"
)

func TestAProblemListsFaultsWithinBounds(t *testing.T) {
	t.Parallel()
	p := projection.New(projection.Options{Log: io.Discard, Sensitive: []string{"/var/lib/root"}})
	for _, name := range []string{"a", strings.Repeat("<", 1000)} {
		var faults projection.Faults
		for i := range 2000 {
			path := fmt.Sprint(name, i/2)
			require.NoError(t, faults.Add(projection.Fail(projection.UnsafePath, "%s is in /var/lib/root.", path).At(path)))
		}
		problem := p.Problem("id", faults.Err())
		assert.Equal(t, name+"0 is in [redacted]. (999 more files are refused.)", problem.Detail)
		assert.Equal(t, projection.FileFault{Code: projection.UnsafePath, Detail: name + "1 is in [redacted].", Path: name + "1"}, problem.Faults[1])
		assert.Equal(t, 1000, len(problem.Faults)+problem.MoreFaults)
		assert.Len(t, problem.OtherFaults(), len(problem.Faults), "all but the first, and the count")
		body, _ := json.Marshal(problem)
		assert.Less(t, len(body), 64<<10, "what a client reads")
	}
}

func TestOnlyAFailureOfTheServiceComesBeforeFaults(t *testing.T) {
	t.Parallel()
	var faults projection.Faults
	noChange, broken := projection.Fail(projection.NoChange, "Nothing."), errors.New("disk")
	require.NoError(t, faults.End(nil))
	assert.Equal(t, noChange, faults.End(noChange))
	faults.Refuse(projection.Fail(projection.TooLarge, "Large.").At("a"))
	assert.Equal(t, projection.TooLarge, projection.CodeOf(faults.End(noChange)))
	assert.Equal(t, broken, faults.End(broken))
	assert.Equal(t, projection.StorageDamaged, projection.CodeOf(faults.End(projection.Fail(projection.StorageDamaged, "Gone.").At("b"))))
}
