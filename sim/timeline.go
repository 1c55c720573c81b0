package sim

import "iter"

// A Cue is something that happens on one frame of a move: the hit box turns on,
// the cancel window opens. Keep a move's cues in the assets.
type Cue struct {
	Frame int32
	Kind  uint16 // defined by the game
}

// Timeline is how far an object has come in a move, in frames: ticks of its own
// Clock, counted from 0. The zero value is stopped.
type Timeline struct {
	length   int32 // 0 while stopped
	from, to int32 // the last Advance played these frames, without to
}

// Play starts a move of that many frames, in place of any other. The next
// Advance that lets time pass plays frame 0.
func (t *Timeline) Play(frames int32) { *t = Timeline{length: max(frames, 0)} }

// Stop ends the move. No more of its cues fire, not even in the same tick.
func (t *Timeline) Stop() { *t = Timeline{} }

// Playing reports whether a move is under way. It is true up to and including
// the tick that plays the last frame.
func (t Timeline) Playing() bool { return t.length > 0 }

// Advance is called once in each tick, with 1 or what a Clock's Step returned.
func (t *Timeline) Advance(frames int32) {
	if frames > 0 && t.to >= t.length {
		t.Stop()
		return
	}
	t.from = t.to
	t.to += min(max(frames, 0), t.length-t.to)
}

// Frame returns the frame that was played last, or -1 if there is none.
func (t Timeline) Frame() int32 { return t.to - 1 }

// Reached reports whether the last Advance played frame. That is true on exactly
// one tick, however the clock is frozen, slowed or hurried.
func (t Timeline) Reached(frame int32) bool { return t.from <= frame && frame < t.to }

// Within reports whether the move is in the window from first to last, both
// included. It stays true through a freeze, and a fast clock cannot jump over it.
func (t Timeline) Within(first, last int32) bool {
	return t.to > 0 && first <= last && first <= t.Frame() && min(t.from, t.Frame()) <= last
}

// Cues yields the cues that the last Advance reached, by frame and then as
// listed. If the loop calls Play or Stop, the rest are not yielded.
func (t *Timeline) Cues(cues []Cue) iter.Seq[Cue] {
	return func(yield func(Cue) bool) {
		for start, frame := *t, t.from; frame < start.to; {
			next := start.to
			for _, c := range cues {
				if c.Frame > frame {
					next = min(next, c.Frame)
				} else if c.Frame == frame && (!yield(c) || *t != start) {
					return
				}
			}
			frame = next
		}
	}
}
