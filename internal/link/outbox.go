package link

import "github.com/evenstep/evenstep/internal/frame"

// An outbox holds records from when they are queued until they are
// acknowledged. A record's number is its place in the queue.
//
//	buf: | acknowledged | sent | not yet sent |
//	                  head   cursor
type outbox struct {
	buf          []byte
	head, cursor int
	acked, sent  uint64 // the numbers of the records just before head and cursor
}

func (o *outbox) size() int { return len(o.buf) - o.head }

// compact reclaims the acknowledged part once moving the rest is cheap.
func (o *outbox) compact() {
	if o.head < o.size() {
		return
	}
	o.buf = o.buf[:copy(o.buf, o.buf[o.head:])]
	o.cursor -= o.head
	o.head = 0
}

// acknowledge reports false for a number that was never sent.
func (o *outbox) acknowledge(number uint64) bool {
	if number > o.sent {
		return false
	}
	if number == o.sent {
		o.head, o.acked = o.cursor, number
	}
	for ; o.acked < number; o.acked++ {
		o.head += frame.RecordSize(o.buf[o.head:])
	}
	o.compact()
	return true
}

// rewind makes the record after number the next to be sent. It reports false
// if that one is gone or number was never used.
func (o *outbox) rewind(number uint64) bool {
	cursor, sent := o.head, o.acked
	for ; sent < number && cursor < len(o.buf); sent++ {
		cursor += frame.RecordSize(o.buf[cursor:])
	}
	if sent != number {
		return false
	}
	o.cursor, o.sent = cursor, sent
	return true
}

// appendFrame appends as many unsent records as fit in one frame.
func (o *outbox) appendFrame(dst []byte, ack uint64) []byte {
	unsent := o.buf[o.cursor:]
	size, count := 0, 0
	for size < len(unsent) {
		next := size + frame.RecordSize(unsent[size:])
		if next > frame.MaxBatch {
			break
		}
		size, count = next, count+1
	}
	f := frame.Frame{Seq: frame.Seq(o.sent + 1), Ack: ack}
	o.cursor += size
	o.sent += uint64(count)
	return appendRecords(dst, &f, unsent[:size], count)
}

// appendRecords appends f with the records as a batch or, if there is one, as itself.
func appendRecords(dst []byte, f *frame.Frame, records []byte, count int) []byte {
	if count == 1 {
		frame.ParseRecord(&f.Message, records)
	} else {
		f.Batch, f.Body = true, records
	}
	return frame.Append(dst, f)
}
