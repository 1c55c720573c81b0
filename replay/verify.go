package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/internal/layout"
	"github.com/evenstep/evenstep/internal/moments"
	"github.com/evenstep/evenstep/sim"
)

// A Status is the gist of a [Verdict].
type Status string

// The statuses. Only Mismatch shows that the record is untrue to its inputs.
const (
	Verified Status = "verified"  // whole, and it re-simulates to all that it recorded
	Mismatch Status = "mismatch"  // a hash, a key frame or the result is not the simulation's
	CutShort Status = "cut_short" // it has no end, and agrees as far as it goes
	Damaged  Status = "damaged"   // the file was changed, or is no replay
	Failed   Status = "failed"    // the simulation panicked, trapped or passed a limit
	Rejected Status = "rejected"  // by the Check of a [Worker]
)

// A Verdict is what re-simulating a replay showed.
type Verdict struct {
	// ID is the replay's id in its store; a [Worker] sets it. Match and Kind
	// are what its header says.
	ID     string `json:"id,omitempty"`
	Match  string `json:"match"`
	Kind   string `json:"kind"`
	Status Status `json:"status"`
	// Reason explains any status but Verified.
	Reason string `json:"reason,omitempty"`
	// FirstTick is above 0 if the replay's own first state was taken on trust.
	FirstTick uint64 `json:"first_tick"`
	// Ticks were simulated, and Hashes and KeyFrames compared.
	Ticks     uint64 `json:"ticks"`
	Hashes    int    `json:"hashes"`
	KeyFrames int    `json:"key_frames"`
	// Result is the simulation's own, whatever was recorded, or nil if it did
	// not finish. ResultTick is the tick that gave it, and ResultHash its hash.
	Result     *Result `json:"result,omitempty"`
	ResultText string  `json:"result_text,omitempty"`
	ResultTick uint64  `json:"result_tick,omitempty"`
	ResultHash uint64  `json:"result_hash,omitempty,string"`
	// Divergence has the details of a Mismatch: recorded vs simulated.
	Divergence *Divergence `json:"divergence,omitempty"`
}

// Verify re-simulates a replay. An error means that there is no verdict: ctx
// ended, or the program is not the replay's simulation.
func Verify(ctx context.Context, r *Replay, program sim.Program) (Verdict, error) {
	v := Verdict{Match: r.Header.Match, Kind: r.Header.Kind, Status: Verified, FirstTick: r.Header.FirstTick}
	err := r.madeBy(program)
	if err != nil && !errors.Is(err, ErrDamaged) {
		return Verdict{}, err
	}
	if errors.Is(r.flaw, ErrDamaged) {
		err = r.flaw
	}
	if err == nil {
		err = v.simulate(ctx, r, program)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return Verdict{}, ctx.Err()
	case errors.Is(err, ErrDamaged):
		v.Status, v.Reason = Damaged, err.Error()
	case errors.Is(err, moments.ErrRejected):
		v.Status, v.Reason = Rejected, err.Error()
	case v.Divergence != nil:
		v.Status, v.Reason = Mismatch, "recorded vs simulated: "+v.Divergence.String()
	case err != nil:
		v.Status, v.Reason = Failed, err.Error()
	case r.flaw != nil:
		v.Status, v.Reason = CutShort, r.flaw.Error()
	}
	return v, nil
}

// hashes returns the recorded hashes with the end's, in order.
func (r *Replay) hashes() []Hash {
	if r.End == nil || r.End.Hash == 0 {
		return r.Hashes
	}
	all := append(slices.Clone(r.Hashes), Hash{r.End.Ticks - 1, r.End.Hash})
	slices.SortStableFunc(all, byTick)
	return all
}

// simulate goes on after a mismatch, to find its fields and the true result.
func (v *Verdict) simulate(ctx context.Context, r *Replay, program sim.Program) error {
	if r.Header.FirstTick > 0 && len(r.frames) == 0 {
		return nil // cut short before its first state
	}
	m, err := r.open(program)
	if err != nil {
		return fmt.Errorf("the match does not start: %w", err)
	}
	defer m.Close()
	c := checker{Verdict: v, replay: r, machine: m, hashes: r.hashes(), search: search{from: r.Header.FirstTick}}
	defer func() { v.Divergence = c.found }()
	if first := r.Header.FirstTick; first > 0 {
		if err := c.check(first - 1); err != nil {
			return err
		}
	}
	var in sim.Inputs
	// A result that was claimed too early must not hide the true one.
	wanting := func(tick uint64) bool {
		return v.Result == nil && (tick < r.played() || tick < r.Ticks() && r.End.Result != nil)
	}
	for tick := r.Header.FirstTick; tick < r.played() || wanting(tick) || len(c.hashes) > 0 || v.KeyFrames < len(r.frames); tick++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		in = r.track.At(tick)
		events, err := m.Step(&in)
		if err == nil {
			err = c.check(tick)
		}
		if err != nil {
			return fmt.Errorf("tick %d: %w", tick, err)
		}
		v.Ticks++
		if i := slices.IndexFunc(events, func(e sim.Event) bool { return e.Final }); i >= 0 && wanting(tick) {
			v.Result, v.ResultTick = &Result{events[i].Kind, bytes.Clone(events[i].Data)}, tick
			v.ResultText = r.ResultText(v.Result)
			if v.ResultHash, err = m.Hash(); err != nil {
				return fmt.Errorf("tick %d: %w", tick, err)
			}
		}
	}
	if c.found == nil && r.End != nil && r.End.Result != nil {
		c.found = r.diffResults(r.End.Result, v.Result, r.End.Ticks-1, v.ResultTick)
	}
	return nil
}

// A checker compares a machine with what was recorded.
type checker struct {
	*Verdict
	search
	replay  *Replay
	machine sim.Machine
	hashes  []Hash // still to come
	state   []byte
}

func (c *checker) check(tick uint64) error {
	same, compared := true, false
	for ; len(c.hashes) > 0 && c.hashes[0].Tick == tick; c.hashes = c.hashes[1:] {
		hash, err := c.machine.Hash()
		if err != nil {
			return err
		}
		same, compared = same && hash == c.hashes[0].Hash, true
		c.Hashes++
	}
	var fields []sim.Difference
	for r := c.replay; c.KeyFrames < len(r.frames) && r.frames[c.KeyFrames].Tick == tick; c.KeyFrames++ {
		recorded, err := unpack(r.frames[c.KeyFrames])
		if err != nil {
			return err
		}
		if c.state, err = c.machine.Encode(c.state[:0]); err != nil {
			return err
		}
		if compared = true; !bytes.Equal(recorded, c.state) {
			same, fields = false, r.diffStates(recorded, c.state)
		}
	}
	if compared {
		c.saw(tick, same, fields)
	}
	return nil
}

func (r *Replay) diffStates(a, b []byte) []sim.Difference {
	fields, err := layout.DiffStates(&r.Header.Description.State, a, b)
	if err != nil {
		return []sim.Difference{{Field: "State (" + err.Error() + ")", A: fmt.Sprint(len(a), " bytes"), B: fmt.Sprint(len(b), " bytes")}}
	}
	return fields
}

func (r *Replay) diffResults(a, b *Result, tickA, tickB uint64) *Divergence {
	d := &Divergence{What: InResult, From: tickA, To: tickA, At: tickA}
	if (a == nil) != (b == nil) || a != nil && (a.Kind != b.Kind || !bytes.Equal(a.Data, b.Data)) {
		d.Fields = append(d.Fields, sim.Difference{Field: "Result", A: r.ResultText(a), B: r.ResultText(b)})
	}
	if a != nil && b != nil {
		d.Fields = differ(d.Fields, "Last tick", tickA, tickB)
	}
	if d.Fields == nil {
		return nil
	}
	return d
}
