// Package testimony makes a replay of what a player saw, if it was out of step.
//
// Like package player it can go into WebAssembly, so it imports no fmt, clock,
// lock or compressor.
package testimony

import (
	"cmp"
	"encoding/binary"

	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/replayfile"
)

// Replay returns the file, or nil if the player's match was clean. It takes of
// labels only Module, Match, Kind, RecordedBy and StartMillis.
func Replay(p *player.Player, labels replayfile.Header) ([]byte, error) {
	r := p.Record()
	if r == nil {
		return nil, nil
	}
	h, setup := labels, p.Setup()
	h.Description, h.TickRate, h.FirstTick, h.Roster = p.Description(), p.Rules().Rate, r.First, nil
	h.Seed, h.Players, h.Data = setup.Seed, setup.Players, setup.Data
	enc, err := replayfile.NewEncoder(&h)
	if err != nil {
		return nil, err
	}
	if r.First > 0 {
		err = enc.KeyFrame(keyFrame(r.Start))
	}
	for n, tick := r.First, r.Before(); n < r.Ticks && err == nil; n++ {
		r.History.Read(n, tick)
		err = enc.Tick(&tick.Inputs)
	}
	for _, hash := range r.Hashes {
		err = cmp.Or(err, enc.Hash(replayfile.Hash(hash)))
	}
	for _, s := range r.Exhibits {
		err = cmp.Or(err, enc.KeyFrame(keyFrame(s)))
	}
	end := replayfile.End{Ticks: r.Ticks, Abort: "unfinished"}
	if own := r.Result; own.Ticks > 0 {
		end = replayfile.End{Ticks: own.Ticks, Hash: own.Hash, HasResult: true, Kind: own.Kind, Data: []byte(own.Data), Established: "client"}
	}
	if err = cmp.Or(err, enc.End(&end)); err != nil {
		return nil, err
	}
	return enc.Flush(), nil
}

// keyFrame packs a state as the stored blocks of RFC 1951, section 3.2.4.
func keyFrame(s player.State) replayfile.KeyFrame {
	k := replayfile.KeyFrame{Tick: s.Tick, Size: len(s.Data)}
	for rest, final := s.Data, byte(0); final == 0; {
		n := min(len(rest), 0xFFFF)
		if n == len(rest) {
			final = 1
		}
		k.Packed = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(append(k.Packed, final), uint16(n)), ^uint16(n))
		k.Packed, rest = append(k.Packed, rest[:n]...), rest[n:]
	}
	return k
}
