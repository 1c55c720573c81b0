package fixed

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var grammar = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+))?$`)

// reference parses with big.Rat.
func reference(text string, unit int64) (Num, bool) {
	match := grammar.FindStringSubmatch(text)
	if match == nil || len(text) > MaxText {
		return 0, false
	}
	if exponent, _ := strconv.ParseInt(match[1], 10, 32); exponent < -999 || exponent > 999 {
		text = strings.TrimSuffix(text, match[1]) + strconv.FormatInt(min(max(exponent, -999), 999), 10)
	}
	r, _ := new(big.Rat).SetString(text)
	r.Mul(r, big.NewRat(1<<32, unit))
	r.Add(r, big.NewRat(int64(r.Sign()), 2))
	n := new(big.Int).Quo(r.Num(), r.Denom())
	if !n.IsInt64() {
		return 0, false
	}
	return Num(n.Int64()), true
}

func checkParse(t interface{ Fatalf(string, ...any) }, text string) {
	got, err := Parse(text)
	if want, ok := reference(text, unitNum); got != want || ok != (err == nil) {
		t.Fatalf("Parse(%q) is %d, %v; want %d, %v", text, got, err, want, ok)
	}
	var a Angle
	err = a.UnmarshalText([]byte(text))
	if want, ok := reference(text, unitAngle); Num(a) != want || ok != (err == nil) {
		t.Fatalf("the angle %q is %d, %v; want %d, %v", text, a, err, want, ok)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"", "-", ".", "e5", "1e", "1e+", "1.2.3", "--1", " 1", "1 ", "0x10", "1_000", "1,5", "NaN", "Inf", "１",
		"0", "-0", "+1", "5.", ".5", "007", "1E3", "1.5e-3", "0e99999999999999999999", "1e99999999999999999999", "1e-9999999999",
		"2147483647.9999999998", "2147483647.9999999999", "2147483648", "-2147483648", "-2147483648.0000000002",
		"773094113279.9999999", "773094113280", "-773094113280", "18446744073709551617",
		"0.000000000116415321826934814453125", "0.000000000116415321826934814453124999999",
		"0." + strings.Repeat("0", 240) + "1e241", "1" + strings.Repeat("0", 240) + "e-240",
		strings.Repeat("0", MaxText), strings.Repeat("0", MaxText+1),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkParse(t, text) })
}

func TestParseGivesTheNearestNumber(t *testing.T) {
	decimals := rapid.StringMatching(`[+-]?[0-9]{0,12}(\.[0-9]{0,40})?([eE][+-]?[0-9]{1,2})?`)
	for seed := range 600 {
		checkParse(t, decimals.Example(seed))
	}
}

func TestParseRoundsOnTheLastDigitOfAMidpoint(t *testing.T) {
	s := source(20)
	for range 1000 {
		midpoint := add(exact(s.num()), shift(integer(1), -33))
		for _, x := range []*big.Float{midpoint, mul(midpoint, integer(360))} {
			checkParse(t, x.Text('f', 33))
			checkParse(t, sub(x, shift(integer(1), -150)).Text('f', 60))
			checkParse(t, add(x, shift(integer(1), -150)).Text('f', 60))
		}
	}
}

func TestStringIsTheShortestThatReadsBack(t *testing.T) {
	s := source(21)
	inputs := append([]Num(nil), edges...)
	for i := range int64(1500) {
		inputs = append(inputs, s.num(), Ratio(i, 1000), Ratio(i, 3600))
	}
	for _, a := range inputs {
		for unit, text := range map[int64]string{unitNum: a.String(), unitAngle: Angle(a).String()} {
			back, _ := reference(text, unit)
			same(t, back, a, "reading back", text)
			if _, digits, ok := strings.Cut(text, "."); ok {
				shorter := mul(exact(a), integer(unit)).Text('f', len(digits)-1)
				if back, ok := reference(shorter, unit); ok && back == a {
					t.Fatalf("%s would do for %s", shorter, text)
				}
			}
		}
	}
}

func TestDecimalRoundsToSoManyPlaces(t *testing.T) {
	for a, b := range pairs(3000) {
		places := int(magnitude(b) % 33)
		want := big.NewRat(1, 1<<32)
		text := want.Mul(want, new(big.Rat).SetInt64(int64(a))).FloatString(places)
		if strings.Trim(text, "-0.") == "" {
			text = strings.TrimPrefix(text, "-")
		}
		same(t, a.Decimal(places), text, "Decimal", a, places)
	}
	same(t, Half.Decimal(-1), "1", "Decimal")
	same(t, Epsilon.Decimal(math.MaxInt), "0.00000000023283064365386962890625", "Decimal")
}

func TestTablesLoadFromJSONWithoutAFloat(t *testing.T) {
	type skill struct {
		Range, Quoted, Kept Num
		Arc                 Angle
		Push                Vec2
	}
	got := skill{Kept: One}
	// The range has more digits than a float64.
	err := json.Unmarshal([]byte(`{"Range": 2147483647.0000000002, "Quoted": "1e-1", "Kept": null, "Arc": 22.5, "Push": {"X": -0.35}}`), &got)
	same(t, err, nil, "Unmarshal")
	same(t, got, skill{math.MaxInt32*One + 1, Ratio(1, 10), One, Turn / 16, Vec2{X: Ratio(-35, 100)}}, "Unmarshal")
	text, err := json.Marshal(got)
	same(t, err, nil, "Marshal")
	same(t, string(text), `{"Range":2147483647.0000000002,"Quoted":0.1,"Kept":1,"Arc":22.5,"Push":{"X":-0.35,"Y":0}}`, "Marshal")

	var keyed map[Num]map[Angle]bool
	same(t, json.Unmarshal([]byte(`{"0.5":{"90":true}}`), &keyed), nil, "Unmarshal")
	same(t, keyed[Half][QuarterTurn], true, "keys")
	text, _ = json.Marshal(keyed)
	same(t, string(text), `{"0.5":{"90":true}}`, "keys")
}

func TestABadNumberIsNamedAndChangesNothing(t *testing.T) {
	for text, want := range map[string]string{
		`"1,5"`:                  `fixed: "1,5" is not a decimal number such as 12, -0.35 or 1.5e-3`,
		`"`:                      `fixed: """ is not a decimal number such as 12, -0.35 or 1.5e-3`,
		`3e9`:                    `fixed: "3e9" is out of range; a number lies within ±2147483648`,
		strings.Repeat("1", 999): `fixed: "` + strings.Repeat("1", MaxText) + `" is cut short here; a number has at most 256 bytes`,
	} {
		a := One
		refusal, ok := errors.AsType[*ParseError](a.UnmarshalJSON([]byte(text)))
		if !ok || refusal.Error() != want || a != One {
			t.Errorf("%s gave %v and left %v, want %s", text, refusal, a, want)
		}
	}
}
