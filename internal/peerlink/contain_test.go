package peerlink

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/natlab"
)

func TestAPanicCostsOnlyItsDatagram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := behind(t, internet, natlab.NATs[0], natlab.NATs[0])
		var first sync.Once
		p.a.config.Receive = func(b []byte) {
			first.Do(func() { panic("a bug") })
			p.a.receive(b)
		}
		p.open().reach(Direct, 2*time.Second)
		p.carries(Direct)
		if n := p.a.stats().Dropped[Panicked]; n != 1 {
			t.Errorf("%d panics were counted", n)
		}
	})
}
