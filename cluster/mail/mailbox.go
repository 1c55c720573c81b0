package mail

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

// A mailbox is one user's record at one moment. It does no I/O. Everything is in
// the one record, so that one compare-and-swap settles order, limits and retries,
// and a login costs one read.
type mailbox struct {
	*recordpb.Mailbox
	config  *Config
	now     int64 // Unix milliseconds
	expired int   // letters that were taken out for their age
}

// mailboxAt takes out of record what has expired by now.
func mailboxAt(record *recordpb.Mailbox, config *Config, now time.Time) *mailbox {
	m := &mailbox{Mailbox: record, config: config, now: now.UnixMilli()}
	m.Letters = slices.DeleteFunc(m.Letters, func(l *recordpb.Letter) bool {
		if l.Expires == 0 || l.Expires > m.now {
			return false
		}
		m.expired++
		m.remember(l, l.Expires)
		return true
	})
	m.Receipts = slices.DeleteFunc(m.Receipts, func(r *recordpb.Receipt) bool { return r.Until <= m.now })
	return m
}

func hashID(id string) []byte {
	sum := sha256.Sum256([]byte(id))
	return sum[:16]
}

func (m *mailbox) remember(l *recordpb.Letter, gone int64) {
	if len(l.Fingerprint) > 0 {
		m.Receipts = append(m.Receipts, &recordpb.Receipt{
			IdHash: hashID(l.Id), Fingerprint: l.Fingerprint, Until: gone + m.config.Remember.Milliseconds(),
		})
	}
}

// earlier returns the fingerprint of the letter that has or had an id.
func (m *mailbox) earlier(id string) (fingerprint []byte, found bool) {
	for _, l := range m.Letters {
		if l.Id == id {
			return l.Fingerprint, true
		}
	}
	hash := hashID(id)
	for _, r := range m.Receipts {
		if bytes.Equal(r.IdHash, hash) {
			return r.Fingerprint, true
		}
	}
	return nil, false
}

// add reports false, and no error, for a retry.
func (m *mailbox) add(letter *recordpb.Letter) (added bool, err error) {
	if fingerprint, found := m.earlier(letter.Id); found {
		if !bytes.Equal(fingerprint, letter.Fingerprint) {
			return false, wire.ErrKeyReused
		}
		return false, nil
	}
	size, chosen := proto.Size(letter), len(m.Receipts)
	for _, l := range m.Letters {
		size += proto.Size(l)
		if len(l.Fingerprint) > 0 {
			chosen++
		}
	}
	switch {
	case len(m.Letters) >= m.config.Letters:
		return false, errFull("letters", m.config.Letters)
	case size > maxMailboxBytes:
		return false, errFull("bytes", maxMailboxBytes)
	case len(letter.Fingerprint) > 0 && chosen >= maxChosenIDs:
		return false, errFull("ids", maxChosenIDs)
	}
	m.Letters = append(m.Letters, letter)
	return true, nil
}

func errFull(of string, limit int) error {
	return wire.ErrMailboxFull.With("cause", of).With("limit", limit)
}

// acknowledge returns how many of the letters were there.
func (m *mailbox) acknowledge(ids map[string]bool) int {
	before := len(m.Letters)
	m.Letters = slices.DeleteFunc(m.Letters, func(l *recordpb.Letter) bool {
		if ids[l.Id] {
			m.remember(l, m.now)
		}
		return ids[l.Id]
	})
	return before - len(m.Letters)
}

// lifetime returns how long the record matters, or 0 if that is for ever.
func (m *mailbox) lifetime() time.Duration {
	last := m.now
	for _, l := range m.Letters {
		if l.Expires == 0 {
			return 0
		}
		last = max(last, l.Expires+m.config.Remember.Milliseconds())
	}
	for _, r := range m.Receipts {
		last = max(last, r.Until)
	}
	// The minute allows for nodes whose clocks differ.
	return time.Duration(last-m.now)*time.Millisecond + time.Minute
}
