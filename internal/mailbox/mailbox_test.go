package mailbox

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/evenstep/evenstep/internal/workers"
)

func TestTasksRunOneAtATimeInEachSendersOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := Mailbox{Pool: new(workers.Pool), AfterBatch: func() {}}
		defer m.Pool.Close()
		const each = 2000
		var next [4]int
		var total int // without a lock, for the race detector
		var senders sync.WaitGroup
		for sender, send := range [...]func(Task){m.Post, m.Post, m.Do, m.Do} {
			senders.Go(func() {
				for i := range each {
					send(Func(func() {
						if next[sender] != i {
							t.Errorf("task %d ran in place of %d", i, next[sender])
						}
						next[sender], total = i+1, total+1
					}))
				}
			})
		}
		senders.Wait()
		synctest.Wait()
		if total != len(next)*each {
			t.Errorf("%d tasks ran", total)
		}
	})
}

func TestTasksThatWaitedTogetherAreOneBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		note := func(text string) Func { return func() { got = append(got, text) } }
		m := Mailbox{Pool: new(workers.Pool), AfterBatch: note("end")}
		defer m.Pool.Close()
		m.Do(Func(func() {
			m.Post(note("b"))
			m.Do(note("c"))
			note("a")()
		}))
		synctest.Wait()
		if want := []string{"a", "end", "b", "c", "end"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
