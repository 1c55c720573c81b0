package mail

import (
	"cmp"
	"errors"
	"time"
)

// Limits that no Config changes. With them a mailbox fits in one NATS message.
const (
	maxID           = 128
	maxUserID       = 256 // as at a login
	maxMailboxBytes = 512 << 10
	maxChosenIDs    = 4096 // of waiting letters and of receipts together
	maxDuration     = 10 * 365 * 24 * time.Hour
)

// Config sets up an [Office]. A zero field takes its default. Give every node the
// same.
type Config struct {
	// Letters bounds those that wait for one user: 200 by default, and at most
	// 4,000. Together they may have 512 KiB.
	Letters int
	// LetterBytes bounds one encoded letter: 16 KiB by default, and at most 64 KiB.
	LetterBytes int
	// Remember is how long an [Options] ID stays spent after its letter was
	// acknowledged or expired: a day by default, and at least a second.
	Remember time.Duration
	// RepeatEvery is about how often an online user's mailbox is read and
	// pushed again: 5 minutes by default, and at least 100 ms.
	RepeatEvery time.Duration
	// StoreSealed allows letters of sealed types, which NATS holds unencrypted.
	StoreSealed bool
}

func (c Config) withDefaults() Config {
	c.Letters = cmp.Or(c.Letters, 200)
	c.LetterBytes = cmp.Or(c.LetterBytes, 16<<10)
	c.Remember = cmp.Or(c.Remember, 24*time.Hour)
	c.RepeatEvery = cmp.Or(c.RepeatEvery, 5*time.Minute)
	return c
}

func (c *Config) check() error {
	var errs []error
	require := func(ok bool, rule string) {
		if !ok {
			errs = append(errs, errors.New("mail: Config."+rule))
		}
	}
	require(c.Letters > 0 && c.Letters <= 4000, "Letters must be from 1 to 4,000")
	require(c.LetterBytes > 0 && c.LetterBytes <= 64<<10, "LetterBytes must be from 1 to 64 KiB")
	require(c.Remember >= time.Second && c.Remember <= maxDuration, "Remember must be from a second to ten years")
	require(c.RepeatEvery >= 100*time.Millisecond && c.RepeatEvery <= 24*time.Hour, "RepeatEvery must be from 100 ms to a day")
	return errors.Join(errs...)
}
