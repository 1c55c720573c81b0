package peerlink

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/natlab"
)

func TestAPathThatIsSlowToOpenIsNotThrownAway(t *testing.T) {
	for _, slow := range []int{400, 600, 800, 1000} {
		bubble(t, fmt.Sprint(slow), func(t *testing.T) {
			p := behind(t, natlab.Config{Delay: 200 * time.Millisecond}, natlab.Symmetric, natlab.Symmetric)
			for _, e := range p.ends() {
				e.slow, e.config.RelayOnly = time.Duration(slow)*time.Millisecond, true
			}
			p.open()
			time.Sleep(12 * time.Second)
			if paths := p.a.history(); !slices.Equal(paths, []Path{Relayed}) || p.a.stats().TimeToRelay > 8*time.Second {
				t.Errorf("paths were %v; %+v", paths, p.a.stats())
			}
		})
	}
}

func TestALateRequestSparesAPathThatWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := behind(t, internet, natlab.Symmetric, natlab.Symmetric).open()
		p.reach(Relayed, time.Minute)
		p.b.deaf.Store(true)
		p.lab.CutUDP(true)
		p.play(healWait + time.Second)
		p.lab.CutUDP(false)
		p.reach(Relayed, time.Minute)
		p.a.link.Load().HandleSignal(signal{path: Relayed}.encode())
		time.Sleep(time.Second)
		if paths := p.a.history(); !slices.Equal(paths, []Path{Relayed, ViaServer, Relayed}) {
			t.Errorf("paths were %v", paths)
		}
	})
}

// What a link sends to the server counts against its player's rate limits.
func TestAPeerCannotMakeUsFloodTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signals, datagrams atomic.Int32
		l, err := Open(Config{
			Secret: secret, Receive: func([]byte) {},
			Signal: func([]byte) { signals.Add(1) }, ViaServer: func([]byte) { datagrams.Add(1) },
		})
		if err != nil {
			t.Fatal(err)
		}
		peer := newSealer(secret, true, linkID{1}, nil)
		for range 100 {
			l.HandleSignal(signal{path: Direct}.encode())
			l.HandleViaServer(peer.seal(kindPing, make([]byte, probeSize)))
			time.Sleep(10 * time.Millisecond)
		}
		l.Close()
		if <-l.Done(); signals.Load() > 10 || datagrams.Load() > 10 {
			t.Errorf("it sent %d signals and %d datagrams", signals.Load(), datagrams.Load())
		}
	})
}

// A loss of 15% on each of a relayed round trip's four legs is about a half.
func TestAPathThatLosesHalfOfItsProbesIsKeptUntilItIsCut(t *testing.T) {
	var c chooser
	var now time.Duration
	c.reset(Relayed, true, 0)
	random := rand.New(rand.NewPCG(1, 0))
	play := func(d time.Duration, loss float64) (down int) {
		for end := now + d; now < end; now += tick {
			if c.sent = now; c.step(now)[Relayed] && random.Float64() >= loss {
				c.answered(Relayed, now, now)
			}
			if c.best() != Relayed {
				down++
			}
		}
		return down
	}
	play(5*time.Second, 0.48)
	if down := play(10*time.Minute, 0.48); down > 0 {
		t.Errorf("it was down for %d probes", down)
	}
	if play(1500*time.Millisecond, 1) == 0 {
		t.Error("it outlived a cut")
	}
}
