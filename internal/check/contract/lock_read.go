package contract

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/wire"
)

// maxLock is room for about a million fields.
const maxLock = 64 << 20

// ReadLock reads the lock file at path. Findings and errors call it name.
func ReadLock(path, name string) (*Contract, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxLock+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxLock {
		return nil, fmt.Errorf("%s is over %d MiB, so it is no lock file", name, maxLock>>20)
	}
	return ParseLock(name, string(text))
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	token    = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|\S)+`)
)

// ParseLock is the reverse of [Contract.Lock].
func ParseLock(name, text string) (*Contract, error) {
	p := lockParser{Contract: empty(), at: finding.Place{File: name}}
	p.VersionAt = finding.Place{File: name, Line: 1}
	for text := range strings.Lines(lineEnds.Replace(text)) {
		p.at.Line++
		words := token.FindAllString(text, -1)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if !p.begun {
			if err := checkHeader(words); err != nil {
				return nil, fmt.Errorf("%v: %w", p.at, err)
			}
			p.begun = true
		} else if err := p.parse(words[0], words[1:]); err != nil {
			return nil, damaged(p.at, err)
		}
	}
	if !p.ended {
		return nil, damaged(finding.Place{File: name, Line: max(p.at.Line, 1)}, errors.New("the lock file is cut short"))
	}
	return p.Contract, p.checkReferences()
}

func damaged(at finding.Place, err error) error {
	return fmt.Errorf("%v: %w; restore the file from version control, then run `evenstep check --write-lock`", at, err)
}

func checkHeader(words []string) error {
	if len(words) != 2 || words[0] != lockMagic {
		return fmt.Errorf("this is no lock file, which begins with \"%s %d\"", lockMagic, lockFormat)
	}
	if words[1] != strconv.Itoa(lockFormat) {
		return fmt.Errorf("the lock file has the format %.20q, and this evenstep reads %d; update evenstep", words[1], lockFormat)
	}
	return nil
}

type lockParser struct {
	*Contract
	at           finding.Place
	begun, ended bool
	// What the indented lines belong to.
	owner   *Type
	message *Message
	enum    *Enum
}

func (p *lockParser) parse(keyword string, words []string) error {
	switch {
	case p.ended:
		return errors.New("there is text after the end")
	case keyword == "<<<<<<<":
		return errors.New("a merge left a conflict here")
	case keyword == "end":
		p.ended = true
		return plain().read(words)
	case keyword == "version" && p.Version == 0:
		p.VersionAt = p.at
		return plain(&p.Version).read(words)
	case keyword == "message":
		m := &Message{Type: Type{At: p.at}}
		p.owner, p.message, p.enum = &m.Type, m, nil
		return cmp.Or(m.line().read(words), checkDate(m.Until), put(p.Messages, m.Name, m))
	case keyword == "enum":
		e := &Enum{Type: Type{At: p.at}}
		p.owner, p.message, p.enum = &e.Type, nil, e
		return cmp.Or(e.line().read(words), put(p.Enums, e.Name, e))
	case keyword == "error":
		e := &Error{At: p.at}
		return cmp.Or(e.line().read(words), put(p.Errors, e.Code, e))
	case keyword == "rpc":
		m := &Method{At: p.at}
		return cmp.Or(m.line().read(words), put(p.Methods, m.Name, m))
	case keyword == "retired-id":
		return readRetired(p.RetiredIDs, words)
	case keyword == "retired-error":
		return readRetired(p.RetiredCodes, words)
	}
	return p.parseMember(keyword, words)
}

func (p *lockParser) parseMember(keyword string, words []string) (err error) {
	var span Span
	switch {
	case keyword == "field" && p.message != nil:
		f := &Field{At: p.at, Rules: noRules()}
		err = f.line().read(words)
		if n := len(p.message.Fields); err == nil && n > 0 && p.message.Fields[n-1].Number >= f.Number {
			err = fmt.Errorf("field %d is repeated or out of order", f.Number)
		}
		p.message.Fields = append(p.message.Fields, f)
	case keyword == "value" && p.enum != nil:
		v := &Value{At: p.at}
		err = plain(&v.Number, &v.Name).read(words)
		if n := len(p.enum.Values); err == nil && n > 0 && p.enum.Values[n-1].Number > v.Number {
			err = fmt.Errorf("value %d is out of order", v.Number)
		}
		p.enum.Values = append(p.enum.Values, v)
	case keyword == "reserved" && p.owner != nil:
		err = plain(&span).read(words)
		p.owner.Reserved = p.owner.Reserved.With(span)
	case keyword == "retired" && p.owner != nil:
		err = plain(&span).read(words)
		p.owner.Retired = p.owner.Retired.With(span)
	case keyword == "reserved-name" && p.owner != nil:
		var name string
		err = plain(&name).read(words)
		p.owner.ReservedNames = append(p.owner.ReservedNames, name)
	default:
		err = fmt.Errorf("%.40q does not belong here", keyword)
	}
	return err
}

func readRetired[K comparable](into map[K]string, words []string) error {
	var (
		number K
		name   string
	)
	err := plain(&number, &name).read(words)
	into[number] = name
	return err
}

func put[K comparable, V any](m map[K]*V, key K, value *V) error {
	if m[key] != nil {
		return errors.New("an earlier line declares the same")
	}
	m[key] = value
	return nil
}

func checkDate(until string) error {
	if _, err := time.Parse(time.DateOnly, until); until != "" && err != nil {
		return fmt.Errorf("%.40q is no date", until)
	}
	return nil
}

func (l line) read(words []string) error {
	if len(words) < len(l.values) {
		return errors.New("the line is cut short")
	}
	for i, v := range l.values {
		if !parse(v, words[i]) {
			return fmt.Errorf("cannot read %.40q", words[i])
		}
	}
	for _, word := range words[len(l.values):] {
		name, text, _ := strings.Cut(word, "=")
		i := slices.IndexFunc(l.attributes, func(a attribute) bool { return a.name == name })
		if i < 0 || !parse(l.attributes[i].value, text) {
			return fmt.Errorf("cannot read %.40q", word)
		}
	}
	return nil
}

func parse(value any, text string) bool {
	var err error
	switch v := value.(type) {
	case *string:
		if *v = text; strings.HasPrefix(text, `"`) {
			*v, err = strconv.Unquote(text)
		}
		return err == nil && text != ""
	case *bool:
		*v = true
		return text == ""
	case *int32:
		n, err := strconv.ParseInt(text, 10, 32)
		*v = int32(n)
		return err == nil
	case *uint32:
		n, err := strconv.ParseUint(text, 0, 32)
		*v = uint32(n)
		return err == nil
	case *wire.ID:
		return parse((*uint32)(v), text)
	case *wire.Code:
		return parse((*uint32)(v), text)
	case *float64:
		*v, err = strconv.ParseFloat(text, 64)
		return err == nil && !math.IsNaN(*v) && !math.IsInf(*v, 0)
	case *bound:
		return parse((*float64)(v), text)
	case *Span:
		var first, last int32
		from, to, _ := strings.Cut(text, "..")
		ok := parse(&first, from) && parse(&last, cmp.Or(to, from))
		*v = Span{int64(first), int64(last)}
		return ok && first <= last
	}
	return false
}

// checkReferences lets a comparison follow any name without looking first.
func (c *Contract) checkReferences() error {
	byID := map[wire.ID]*Message{}
	for _, m := range InOrder(c.Messages) {
		if m.ID != 0 && put(byID, m.ID, m) != nil {
			return damaged(m.At, fmt.Errorf("two messages have the id %v", m.ID))
		}
		for _, f := range m.Fields {
			known := f.Of == ""
			switch f.Kind {
			case "message", "group":
				known = c.Messages[f.Of] != nil
			case "enum":
				known = c.Enums[f.Of] != nil
			}
			if !known {
				return damaged(f.At, fmt.Errorf("the type %.80q is missing", f.Of))
			}
		}
	}
	for _, m := range InOrder(c.Methods) {
		if c.Messages[m.Request] == nil || c.Messages[m.Response] == nil {
			return damaged(m.At, errors.New("a message of this rpc is missing"))
		}
	}
	for _, e := range InOrder(c.Errors) {
		if table := c.Enums[e.Table]; table == nil || table.ValueNamed(e.Name) == nil {
			return damaged(e.At, errors.New("the enum value of this error is missing"))
		}
	}
	return nil
}
