package lockstep

import (
	"errors"
	"strconv"

	"github.com/evenstep/evenstep/sim"
)

// A Kind is the first two bits of any message but an [Input].
type Kind uint8

// To a client.
const (
	KindTicks Kind = iota
	KindStart
	KindSnapshot
	KindEnd
)

// From a client.
const (
	KindReady Kind = iota
	KindHashes
	KindResult
)

// KindOf returns the kind of a message, if it turns out to be well formed.
func KindOf(message []byte) Kind { return Kind((&Reader{buf: message}).uint(2)) }

func (w *Writer) kind(k Kind) { w.uint(uint64(k), 2) }

func open(message []byte, k Kind) Reader {
	return Reader{buf: message, at: 2, failed: len(message) == 0 || KindOf(message) != k}
}

// Spectator is the place of someone who only watches.
const Spectator = -1

// A Start tells a client of its match.
type Start struct {
	Identity sim.Identity
	Rules    Rules
	Seed     uint64
	Data     []byte
	Place    int
	// A new client numbers its commands from Seq. Any of its place that run
	// before the tick From are a forerunner's.
	Seq, From uint64
}

// Write appends s.
func (s *Start) Write(w *Writer) {
	w.kind(KindStart)
	w.uint(Version, 6)
	writeIdentity(w, s.Identity)
	ru := &s.Rules
	for _, v := range [...]int{ru.Players, ru.InputSize, ru.Rate, ru.Slots, ru.Commands, ru.Tolerance, ru.HashEvery, s.Place + 1} {
		w.number(uint64(v), 3)
	}
	w.flag(ru.Strict)
	w.uint(s.Seed, 64)
	w.number(s.Seq, 8)
	w.number(s.From, 8)
	w.blob(s.Data)
}

// ReadStart parses a start. Its Data points into message.
func ReadStart(message []byte) (Start, error) {
	r := open(message, KindStart)
	if v := r.uint(6); v != Version && !r.failed {
		return Start{}, errors.New("battle: the server speaks version " + strconv.Itoa(int(v)) +
			" of the battle protocol and this client version " + strconv.Itoa(Version) + "; update the older one")
	}
	s := Start{Identity: readIdentity(&r), Rules: Rules{
		Players: r.count(3, MaxPlayers), InputSize: r.count(3, sim.MaxInputSize), Rate: r.count(3, MaxRate),
		Slots: r.count(3, MaxSlots), Commands: r.count(3, MaxCommands), Tolerance: r.count(3, MaxAhead), HashEvery: r.count(3, MaxTicks),
	}}
	ru := &s.Rules
	r.require(min(ru.Players, ru.Rate, ru.Slots, ru.Commands, ru.HashEvery) > 0)
	s.Place, ru.Strict = r.count(3, ru.Players)-1, r.flag()
	s.Seed, s.Seq, s.From, s.Data = r.uint(64), r.number(8, maxSeq), r.number(8, 2*MaxTicks), r.blob(MaxData)
	return s, r.finish()
}

func writeIdentity(w *Writer, id sim.Identity) {
	w.blob([]byte(id.Name))
	w.blob([]byte(id.Version))
	w.uint(uint64(id.Kit), 32)
	w.uint(id.Layout, 64)
	w.uint(id.Assets, 64)
}

func readIdentity(r *Reader) sim.Identity {
	return sim.Identity{Name: string(r.blob(maxText)), Version: string(r.blob(maxText)), Kit: uint32(r.uint(32)), Layout: r.uint(64), Assets: r.uint(64)}
}

// A Piece is part of a snapshot from before Tick: the held inputs and the
// presence of the tick before, then the encoded state.
type Piece struct {
	Tick          uint64
	Total, Offset int
	Data          []byte
}

// Write appends p.
func (p Piece) Write(w *Writer) {
	w.kind(KindSnapshot)
	w.uint(p.Tick, tickBits)
	w.number(uint64(p.Total), 8)
	w.number(uint64(p.Offset), 8)
	w.blob(p.Data)
}

// ReadPiece parses a piece. Its Data points into message.
func ReadPiece(message []byte) (Piece, error) {
	r := open(message, KindSnapshot)
	p := Piece{Tick: r.uint(tickBits), Total: r.count(8, MaxSnapshot)}
	p.Offset = r.count(8, p.Total)
	p.Data = r.blob(p.Total - p.Offset)
	return p, r.finish()
}

// A Result is how a simulation ended: after how many ticks, on what hash, and
// with which final event.
type Result struct {
	Ticks, Hash uint64
	Kind        uint16
	Data        string
}

func (res Result) write(w *Writer) {
	w.uint(res.Ticks, tickBits)
	w.uint(res.Hash, 64)
	w.uint(uint64(res.Kind), 16)
	w.blob([]byte(res.Data))
}

func readResult(r *Reader) Result {
	return Result{r.uint(tickBits), r.uint(64), uint16(r.uint(16)), string(r.blob(sim.MaxEventSize))}
}

// An End is the server's word on a match. Unless it is Finished, only the
// Result's Ticks is set.
type End struct {
	Ending Ending
	Result
}

// Write appends e.
func (e End) Write(w *Writer) {
	w.kind(KindEnd)
	w.uint(uint64(e.Ending), 6)
	e.write(w)
}

// ReadEnd parses an end.
func ReadEnd(message []byte) (End, error) {
	r := open(message, KindEnd)
	e := End{Ending(r.upTo(uint64(Failed), r.uint(6))), readResult(&r)}
	r.require(e.Ending != 0)
	return e, r.finish()
}

// A Report is a client's reliable message. Its Kind says which fields count.
type Report struct {
	Kind Kind

	// KindReady.
	Identity sim.Identity
	Have     uint64 // ticks
	Blank    bool   // it is its first, so a snapshot will do

	// KindHashes: those after the tick First and every Rules.HashEvery from there.
	First  uint64
	Hashes []uint64

	// KindResult.
	Result Result
}

// Write appends rep.
func (rep *Report) Write(w *Writer) {
	switch w.kind(rep.Kind); rep.Kind {
	case KindReady:
		writeIdentity(w, rep.Identity)
		w.uint(rep.Have, tickBits)
		w.flag(rep.Blank)
	case KindHashes:
		w.uint(rep.First, tickBits)
		w.number(uint64(len(rep.Hashes)), 0)
		for _, hash := range rep.Hashes {
			w.uint(hash, 64)
		}
	default:
		rep.Result.write(w)
	}
}

// Read replaces rep, and reuses its memory.
func (rep *Report) Read(message []byte) error {
	*rep = Report{Kind: KindOf(message), Hashes: rep.Hashes[:0]}
	r := open(message, rep.Kind)
	switch rep.Kind {
	case KindReady:
		rep.Identity, rep.Have, rep.Blank = readIdentity(&r), r.uint(tickBits), r.flag()
	case KindHashes:
		rep.First = r.uint(tickBits)
		for range r.count(0, MaxHashes) {
			rep.Hashes = append(rep.Hashes, r.uint(64))
		}
	case KindResult:
		rep.Result = readResult(&r)
	default:
		return ErrMalformed
	}
	return r.finish()
}
