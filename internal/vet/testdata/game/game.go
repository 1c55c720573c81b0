package game

import (
	"cmp"
	secure "crypto/rand"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strconv"
	"sync"
	"time"

	"game/damage"
	_ "game/vouched" //evenstep:allow only the camera uses it
)

const gravity = 9.81

type body struct {
	speed damage.Factor // want float
	mass  int64
}

func twice[T cmp.Ordered](x T) T { return x + x }

func floats(n int64) {
	_ = int64(float64(n) / 2)          // want float
	_ = any(gravity)                   // want float
	_ = twice(1.5)                     // want float
	_ = math.Sqrt(2)                   // want float
	_, _ = strconv.ParseFloat("1", 64) // want float
	_ = 2i                             // want float
	_ = twice(n)*1e6 + int64(gravity*100) + math.MaxInt32
}

func order[M ~map[int]int](m M, plain map[int]int, shared *sync.Map) {
	for k := range m { // want map-order
		_ = k
	}
	for _, v := range plain { // want map-order
		_ = v
	}
	_ = slices.Collect(maps.Keys(m)) // want map-order
	shared.Range(nil)                // want map-order
	for range m {
	}
	for _, k := range slices.Sorted(maps.Keys(m)) {
		_ = m[k]
	}
}

func outside(c chan int, group *sync.WaitGroup, s []int) {
	_ = time.Now // want clock
	_ = (3 * time.Second).Milliseconds()
	_ = rand.IntN(6)      // want random
	_ = secure.Reader     // want random
	_ = os.Getenv("MODE") // want host
	go floats(1)          // want goroutine
	group.Go(nil)         // want goroutine
	select {              // want select
	case <-c:
	default:
	}
	sort.Slice(s, nil)              // want sort
	slices.SortFunc(s, cmp.Compare) // want sort
	slices.SortStableFunc(s, cmp.Compare)
	slices.Sort(s)
}

//evenstep:allow for the renderer
func pixels(n int64) float64 {
	return float64(n)
}

func allowed() {
	_ = time.Now() //evenstep:allow a profile
	_ = time.Now() // want clock
	//evenstep:allow a profile
	_ = time.Now()
	_ = time.Now() // want clock
	/* // want allow */ //evenstep:allow
}
