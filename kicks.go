package evenstep

import (
	"crypto/hmac"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// maxKicks bounds the kicks remembered; the oldest goes first.
const maxKicks = 4096

// A kickLog remembers kicked sessions for the resume window. A client that was
// offline would otherwise find its session gone, log in again, and never hear
// the reason.
type kickLog struct {
	mu    sync.Mutex // taken last
	kicks []kick     // oldest first
}

type kick struct {
	id      sessionID
	secret  [32]byte
	reason  *wire.Error
	expires time.Duration
}

func (l *kickLog) add(k kick, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.kicks) == maxKicks || len(l.kicks) > 0 && l.kicks[0].expires <= now {
		l.kicks = l.kicks[1:]
	}
	l.kicks = append(l.kicks, k)
}

// reason returns why the session that req proves was kicked, or nil.
func (l *kickLog) reason(req *syspb.ResumeReq, now time.Duration) *wire.Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := sessionID(req.SessionId)
	i := slices.IndexFunc(l.kicks, func(k kick) bool { return k.id == id })
	if i < 0 || now >= l.kicks[i].expires || !hmac.Equal(req.Proof, link.ResumeProof(l.kicks[i].secret[:], req)) {
		return nil
	}
	return l.kicks[i].reason
}
