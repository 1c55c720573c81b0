package mail

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

func TestIDStaysSpentForExactlyItsWindow(t *testing.T) {
	config, gone := Config{}.withDefaults(), time.UnixMilli(1e12)
	for _, expires := range []int64{0, gone.UnixMilli()} {
		letter := &recordpb.Letter{Id: "1", Fingerprint: []byte{1}, Expires: expires}
		record := &recordpb.Mailbox{Letters: []*recordpb.Letter{letter}}
		before := mailboxAt(record, &config, gone.Add(-time.Millisecond))
		if life := before.lifetime(); len(record.Letters) != 1 || (life == 0) != (expires == 0) || life != 0 && life < config.Remember {
			t.Errorf("expiry %d: %d letters, kept for %v", expires, len(record.Letters), life)
		}
		m := mailboxAt(record, &config, gone)
		if m.acknowledge(map[string]bool{"1": true})+m.expired != 1 || m.lifetime() < config.Remember {
			t.Errorf("expiry %d: left %v, kept for %v", expires, record, m.lifetime())
		}
		for _, after := range []time.Duration{config.Remember - time.Millisecond, config.Remember} {
			if added, err := mailboxAt(record, &config, gone.Add(after)).add(letter); err != nil || added != (after == config.Remember) {
				t.Errorf("expiry %d, a retry after %v: added %v, %v", expires, after, added, err)
			}
		}
	}
}

func TestFullestMailboxFitsInOneNATSMessage(t *testing.T) {
	config := Config{}.withDefaults()
	m := mailboxAt(new(recordpb.Mailbox), &config, time.UnixMilli(1e12))
	for i := range maxChosenIDs {
		m.remember(&recordpb.Letter{Id: fmt.Sprint(i), Fingerprint: make([]byte, 16)}, m.now)
	}
	if _, err := m.add(&recordpb.Letter{Id: "chosen", Fingerprint: make([]byte, 16)}); !errors.Is(err, wire.ErrMailboxFull) {
		t.Errorf("one id too many: %v", err)
	}
	var err error
	for i := 0; err == nil; i++ {
		_, err = m.add(&recordpb.Letter{Id: fmt.Sprint("random", i), Body: make([]byte, config.LetterBytes)})
	}
	if size := proto.Size(m.Mailbox); !errors.Is(err, wire.ErrMailboxFull) || len(m.Letters) != 31 || size > 1000<<10 {
		t.Errorf("%d letters in %d bytes, then %v", len(m.Letters), size, err)
	}
}
