package pause

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPauseEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		for _, step := range []struct {
			asked, took time.Duration
			lives       bool
		}{{-1, 0, true}, {time.Second, time.Second, true}, {time.Hour, 2 * time.Second, false}, {0, 0, false}} {
			began := time.Now()
			if lives := For(ctx, step.asked); lives != step.lives || time.Since(began) != step.took {
				t.Errorf("a pause of %v gave %v after %v", step.asked, lives, time.Since(began))
			}
		}
	})
}
