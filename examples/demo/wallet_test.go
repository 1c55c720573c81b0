package demo

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/pb"
)

func TestRacingChangesToAWalletCountOnceAndNeverOverdraw(t *testing.T) {
	wallets := WalletFolder(t.TempDir())
	const user, keys, price = "../ann", 8, startingGold / 5
	var accepted [keys]atomic.Int32
	var all sync.WaitGroup
	for i := range 3 * keys {
		all.Go(func() {
			if _, err := wallets.Apply(user, Change{Key: fmt.Sprint(i % keys), Gold: -price, Roses: 1}); err == nil {
				accepted[i%keys].Add(1)
			} else {
				wantError(t, err, pb.ErrShopShort)
			}
		})
	}
	all.Wait()
	var yes int32
	for i := range accepted {
		yes += accepted[i].Load()
	}
	if w, err := wallets.Get(user); err != nil || w.Gold != 0 || w.Roses != 5 || yes != 3*5 {
		t.Errorf("%v, %v, after %d were accepted", w, err, yes)
	}
}

func TestAWalletOutlivesATornWriteAndRefusesWhatItCannotRead(t *testing.T) {
	for tail, want := range map[string]string{
		`{"Format":1,"Key":"torn","Gold":-1`: "", `{"Format":2}`: "has format 2", `junk`: ":3 is damaged",
		`{"Format":1,"Key":"one"}` + "\r" + `{"Format":1,"Key":"hidden"}`: ":3 is damaged",
	} {
		wallets := WalletFolder(t.TempDir())
		before := "\uFEFF\n" + `{"Format":1,"Key":"a","Gold":-2,"Roses":1}` + "\r\n" + tail
		if err := os.WriteFile(wallets.path("ann"), []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		w, err := wallets.Apply("ann", Change{Key: "b", Gold: 10})
		after, _ := os.ReadFile(wallets.path("ann"))
		if want == "" && (err != nil || w.Gold != startingGold+8) || want != "" && (!strings.Contains(fmt.Sprint(err), want) || string(after) != before) {
			t.Errorf("after %s: %v, %v", tail, w, err)
		}
	}
}
