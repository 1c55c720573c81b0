// Package ratelimit is a token bucket that tells an honest backlog from abuse.
//
// It keeps a bucket as the time at which it will be full again (the generic
// cell rate algorithm), so it needs no refill step and judges each message by
// when it arrived, not by when the server got round to it. It reads no clock.
package ratelimit

import (
	"math"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// A sender is abusive once it is ahead of its rate by both of these. A stall
// too short to be noticed leaves an honest one far less ahead.
const (
	abuseTime     = 20 * time.Second
	abuseMessages = 100
)

// A Rule is a rate in the form that buckets use. The zero Rule has no limit.
type Rule struct {
	cost, burst, abuse time.Duration
}

// NewRule converts r.
func NewRule(r wire.Rate) Rule {
	if !(r.PerSecond > 0) {
		return Rule{}
	}
	burst := float64(r.Burst)
	if burst <= 0 {
		burst = math.Ceil(r.PerSecond)
	}
	// Keeps every sum far from overflow.
	const longest = float64(10 * 365 * 24 * time.Hour)
	cost := math.Ceil(float64(time.Second) / r.PerSecond)
	span := func(messages float64) time.Duration { return time.Duration(min(cost*messages, longest)) }
	return Rule{cost: span(1), burst: span(burst), abuse: span(burst) + max(abuseTime, span(abuseMessages))}
}

// Limited reports whether the rule limits anything.
func (r *Rule) Limited() bool { return r.cost != 0 }

// A Bucket starts full.
type Bucket struct {
	admitted time.Duration // when the messages let through are paid off
	offered  time.Duration // the same, counting the refused ones too
}

// Offer judges a message that came at arrived and was sent no earlier than
// sent. After a stall sent is when the stall began, which credits the backlog
// with the tokens of that time. It returns how long after its arrival the
// message fits the rate.
func (b *Bucket) Offer(r *Rule, sent, arrived time.Duration) (wait time.Duration, abuse bool) {
	b.offered = max(b.offered, sent) + r.cost
	return max(max(b.admitted, sent)+r.cost-r.burst-arrived, 0), b.offered-arrived > r.abuse
}

// Forgive undoes the last Offer, so that its message does not count as abuse.
func (b *Bucket) Forgive(r *Rule) { b.offered -= r.cost }

// Take spends the token of a message that was offered and will run.
func (b *Bucket) Take(r *Rule, sent time.Duration) {
	b.admitted = max(b.admitted, sent) + r.cost
}

// FullAt returns when the bucket will be as good as new.
func (b *Bucket) FullAt() time.Duration { return b.admitted }

// Allow takes a token if there is one.
func (b *Bucket) Allow(r *Rule, now time.Duration) bool {
	if wait, _ := b.Offer(r, now, now); wait > 0 {
		return false
	}
	b.Take(r, now)
	return true
}
