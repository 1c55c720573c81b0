//go:build !race

package trunk

import "testing"

func TestSendAndTheReaderDoNotAllocate(t *testing.T) {

	var l ledger
	loop := newTrunk(l.start(t).Mesh, 1, nil, nil)
	loop.accept()
	body := make([]byte, 64)
	if n := testing.AllocsPerRun(100, func() {
		for range 100 {
			loop.Send(1, body[:8], body)
		}
		b := loop.queue.pop()
		loop.deliver(b.frames)
		b.release()
	}); n != 0 || loop.isBroken() {
		t.Errorf("%v allocations for 100 records", n)
	}
}

func TestGRPCAllocatesByTheBatchAndNotByTheRecord(t *testing.T) {
	const records = 10_000
	send := ticker(t)
	if n := testing.AllocsPerRun(10, func() { send(records) }); n > records/10 {
		t.Errorf("%v allocations for %d records", n, records)
	}
}
