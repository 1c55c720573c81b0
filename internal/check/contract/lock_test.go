package contract_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evenstep/evenstep/internal/check/breaking"
	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/gen"
)

// golden is format 1, which users have committed: it must never change.
func golden(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/format1.lock")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheLockFormatIsPinned(t *testing.T) {
	s, err := gen.Compile(t.Context(), "testdata/shop", false)
	if err != nil {
		t.Fatal(err)
	}
	c := contract.Of(s)
	c.RetiredIDs[0x05000903], c.RetiredCodes[0x05020009] = "shop.ShopSale", "SHOP_CLOSED"
	c.Messages["shop.ShopStock"].Retired = contract.Numbers{{First: 2, Last: 3}}
	if got := string(c.Lock()); got != golden(t) {
		t.Errorf("the lock file is now\n%s", got)
	}
}

func TestALockReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := golden(t)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(want)
	for name, text := range map[string]string{
		"as written": want, "UTF-16": utf16, "no last line end": strings.TrimSpace(want),
		"CRLF and a mark": "\uFEFF" + strings.ReplaceAll(want, "\n", "\r\n"),
		"other spacing":   strings.NewReplacer("\n  ", "\n\t", "\n\n", " \n").Replace(want),
	} {
		path := filepath.Join(t.TempDir(), "l")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if c, err := contract.ReadLock(path, "l"); err != nil || string(c.Lock()) != want {
			t.Errorf("%s: read differently, with the error %v", name, err)
		}
	}
}

func TestADamagedLockIsRefusedAtItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{"evenstep-lock 1", "evenstep-lock 2", "l:2: the lock file has the format \"2\", and this evenstep reads 1; update"},
		{"evenstep-lock 1", "{", "l:2: this is no lock file"},
		{"version 3", "<<<<<<< HEAD", "l:3: a merge left a conflict"},
		{"version 3", "field 1 a bool", `l:3: "field" does not belong here`},
		{"\nend\n", "\n", "cut short"},
		{"\nend\n", "\nend\nend\n", "after the end"},
		{" sealed", " sealed=false", `cannot read "sealed=false"`},
		{"max_len=64", "max_len=NaN", "cannot read"},
		{"2027-03-31", "31.03.2027", "no date"},
		{"field 3", "field 1", "field 1 is repeated"},
		{"id=0x05000102", "id=0x05000101", "two messages have the id"},
		{"of=shop.Coin", "of=shop.Gone", `"shop.Gone" is missing`},
		{"enum shop.Coin", "enum shop.ShopError", "declares the same"},
	} {
		if _, err := contract.ParseLock("l", strings.Replace(golden(t), c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzParseLock(f *testing.F) {
	pinned := golden(f)
	f.Add(pinned)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := contract.ParseLock("l", text)
		if err != nil {
			return
		}
		again, err := contract.ParseLock("l", string(c.Lock()))
		if err != nil || !bytes.Equal(again.Lock(), c.Lock()) {
			t.Fatalf("%v, after writing\n%s", err, c.Lock())
		}
		cur, _ := contract.ParseLock("l", pinned)
		if r := breaking.Compare(c, cur, breaking.Options{}); text == pinned && r.Findings.Count(finding.Breaking) > 0 {
			t.Fatal(r.Findings)
		}
	})
}
