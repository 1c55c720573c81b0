package trunk

import (
	"fmt"
	"sync"
	"testing"
)

// BenchmarkSend counts both ends, for ticks of so many records.
func BenchmarkSend(b *testing.B) {
	for _, tick := range []int{1, 100, 10_000} {
		b.Run(fmt.Sprint(tick), func(b *testing.B) {
			send := ticker(b)
			b.ReportAllocs()
			b.ResetTimer()
			for left := b.N; left > 0; left -= tick {
				send(min(left, tick))
			}
		})
	}
}

// ticker returns a function that sends records and waits for them to be taken.
func ticker(t testing.TB) func(records int) {
	var l ledger
	taken := make(chan struct{}, 1)
	near, _ := l.start(t).open(t, l.start(t, func(n *node) {
		n.record = func(kind byte, _ []byte) error {
			if kind == 1 {
				taken <- struct{}{}
			}
			return nil
		}
	}))
	head, body := make([]byte, 8), make([]byte, 56)
	return func(records int) {
		for range records - 1 {
			near.Send(0, head, body)
		}
		near.Send(1, head, body)
		<-taken
	}
}

// BenchmarkCall counts both ends, with so many calls in flight.
func BenchmarkCall(b *testing.B) {
	for _, callers := range []int{1, 16, 256} {
		b.Run(fmt.Sprint(callers), func(b *testing.B) {
			var l ledger
			near, _ := l.start(b).open(b, l.start(b))
			body := make([]byte, 64)
			b.ReportAllocs()
			b.ResetTimer()
			var wg sync.WaitGroup
			for caller := range callers {
				wg.Go(func() {
					for n := caller; n < b.N; n += callers {
						if _, err := near.Call(b.Context(), "echo", body); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
		})
	}
}
