package evenstep

import (
	"log/slog"
	"math"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/varint"
	"github.com/evenstep/evenstep/wire"
)

// What other nodes send to a gateway's players. All of it runs on a trunk's reader.

// maxFreeLogs bounds the logs that a trunk keeps for reuse.
const maxFreeLogs = 64

func readMessage(r *varint.Reader, m *frame.Message) {
	if size := frame.ParseRecord(m, r.Rest); size > 0 {
		r.Rest = r.Rest[size:]
	} else {
		r.Fail()
	}
}

// readOwn reads a member's own messages. A session's queue trusts what it is
// given, so they must be whole, and plain pieces if they claim to be.
func readOwn(r *varint.Reader, size uint64, plain bool) []byte {
	own := r.Bytes(size)
	var m frame.Message
	for each := (varint.Reader{Rest: own}); len(each.Rest) > 0 || m.Fragment; {
		if readMessage(&each, &m); each.Bad || plain && (!isPlain(&m) || len(m.Body) > frame.PieceSize) {
			r.Fail()
			return nil
		}
	}
	return own
}

func (e *trunkEnd) extendLog(r *varint.Reader) {
	room := r.Uint(math.MaxUint64)
	log := e.logs[room]
	if log == nil {
		if last := len(e.freeLogs) - 1; last >= 0 {
			log, e.freeLogs = e.freeLogs[last], e.freeLogs[:last]
		} else {
			log = new(broadcastLog)
		}
		e.logs[room] = log
	}
	for len(r.Rest) > 0 && !r.Bad {
		b := broadcast{compressible: r.Byte() == 1}
		readMessage(r, &b.message)
		log.add(b)
	}
}

func (e *trunkEnd) endLog(r *varint.Reader) {
	room := r.Uint(math.MaxUint64)
	if log := e.logs[room]; log != nil {
		delete(e.logs, room)
		if len(e.freeLogs) < maxFreeLogs && cap(log.bodies) <= 2*earlyFlush {
			log.reset()
			e.freeLogs = append(e.freeLogs, log)
		}
	}
}

// lockSession returns the session that a record is for, with its user's mu held,
// or nil if the record was written for a stream that is over.
func (e *trunkEnd) lockSession(seat, stream uint64) *Session {
	f := e.node.farSeat(seat)
	if f == nil {
		return nil
	}
	u := f.user
	u.mu.Lock()
	if s := u.liveSession(); s != nil && f.end == e && u.stream.number == stream {
		return s
	}
	u.mu.Unlock()
	return nil
}

// deliver weaves a member's own messages and its share of the broadcasts together.
func (e *trunkEnd) deliver(r *varint.Reader) {
	seat, stream, log := r.Uint(math.MaxUint64), r.Uint(math.MaxUint64), e.logs[r.Uint(math.MaxUint64)]
	plain, count := r.Byte() == 1, r.Uint(maxLogged)
	spans := *r
	for range 3 * count {
		r.Uint(math.MaxInt32)
	}
	if r.Bad || count > 0 && log == nil {
		r.Fail()
		return
	}
	s := e.lockSession(seat, stream)
	if s == nil {
		return
	}
	defer s.user.mu.Unlock()
	records, address := e.scratch[:0], frame.AddressTo(seat)
	for range count {
		records = append(records, readOwn(r, spans.Uint(math.MaxInt32), plain)...)
		first, length := spans.Uint(math.MaxInt32), spans.Uint(math.MaxInt32)
		if r.Bad || first+length > uint64(len(log.entries)) {
			r.Fail()
			return
		}
		for i := range log.entries[first : first+length] {
			if b := &log.entries[int(first)+i]; b.simple {
				records = address.Append(records, b.message.ID, b.message.Body)
			} else {
				out := log.forCodec(b, s.codec)
				records, plain = appendFor(records, &out, seat), plain && isPlain(&out)
			}
		}
	}
	if records = append(records, readOwn(r, uint64(len(r.Rest)), plain)...); r.Bad {
		return
	}
	s.takeFromRoom(records, plain)
	if cap(records) <= 4*earlyFlush {
		e.scratch = records
	}
}

func (e *trunkEnd) sendPacket(r *varint.Reader) {
	seat, stream, id := r.Uint(math.MaxUint64), r.Uint(math.MaxUint64), wire.ID(r.Uint(math.MaxUint32))
	s := e.lockSession(seat, stream)
	if s == nil {
		e.node.srv.dropped(drop.NoPath)
		return
	}
	defer s.user.mu.Unlock()
	s.sendPacket(seat, id, r.Rest)
}

func (e *trunkEnd) push(r *varint.Reader) {
	var m frame.Message
	id := r.Bytes(uint64(len(sessionID{})))
	if readMessage(r, &m); r.Bad {
		return
	}
	srv := e.node.srv
	s := srv.sessionByID(sessionID(id))
	if s == nil {
		srv.dropped(drop.NoPath)
	} else if err := s.queue(&m); err != nil && err != wire.ErrNoSession && (!m.Numbered() || err != wire.ErrQueueFull) { // that is a resync
		srv.dropped(drop.Unsendable)
		srv.log.SampleAside(slog.LevelError, "another node's message cannot be sent", "id", m.ID, "user", s.user.id, "error", err)
	}
}
