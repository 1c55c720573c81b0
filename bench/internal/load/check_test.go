package load

import "testing"

func TestEveryFlippedBitIsCaught(t *testing.T) {
	for _, size := range []int{FanoutBytes, EchoBytes} {
		want, payload := message{sender: 7, number: 9, sentAt: 12345}, make([]byte, size)
		want.put(payload)
		if got, err := parseMessage(payload); got != want || err != nil {
			t.Fatalf("parsed %+v, %v; want %+v", got, err, want)
		}
		for bit := range 8 * size {
			payload[bit/8] ^= 1 << (bit % 8)
			if _, err := parseMessage(payload); err == nil {
				t.Errorf("bit %d of %d bytes went unnoticed", bit, size)
			}
			payload[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func TestABurstTakesEachOfItsResponsesOnce(t *testing.T) {
	b := burst{last: 3}
	b.next(3)
	for _, step := range []struct {
		sender, number int
		accepted       bool
		left           int
	}{
		{1, 5, true, 2},
		{1, 5, false, 2}, // again
		{2, 4, false, 2}, // somebody else's
		{1, 3, false, 2}, // of the burst before
		{1, 7, false, 2}, // never sent
		{1, 4, true, 1},
		{1, 6, true, 0},
	} {
		err := b.answer(1, message{sender: step.sender, number: step.number})
		if left := unanswered([]burst{b}); (err == nil) != step.accepted || left != step.left {
			t.Fatalf("%+v: got %v with %d left", step, err, left)
		}
	}
}

func TestALedgerWantsEachMessageOnceAtEveryOtherMember(t *testing.T) {
	book := ledger{members: 3}
	first, second := book.send(0), book.send(0)
	for _, step := range []struct {
		receiver int
		m        message
		accepted bool
		missing  int
	}{
		{0, first, true, 4}, // its own
		{1, first, true, 3},
		{1, first, false, 3},
		{0, message{sender: 2, number: 1}, false, 3},
		{2, second, true, 2},
		{2, first, true, 1},
		{0, second, true, 0},
	} {
		if err := book.receive(step.receiver, step.m); (err == nil) != step.accepted || book.missing != step.missing {
			t.Fatalf("%+v: got %v with %d missing", step, err, book.missing)
		}
	}
}
