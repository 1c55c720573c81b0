package offline

import (
	"testing"
	"time"
)

func TestWalkersClickEveryTwoSecondsAndAreNeverCorrected(t *testing.T) {
	const players, seconds = 100, 6
	w := New(players, false)
	if _, err := w.Run(15*seconds, func() time.Duration { return 0 }); err != nil {
		t.Fatal(err)
	}
	if gap := players * seconds / float64(w.Moves()); gap < 1.8 || gap > 2.3 {
		t.Errorf("a path every %.2f s", gap)
	}
	if _, least := w.InView(); least == 0 {
		t.Error("a walker sees nobody")
	}
}
