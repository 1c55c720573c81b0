package golden

import (
	"hash/crc32"
	"net/netip"
	"reflect"
	"strconv"
	"time"
)

// maxDepth ends a type that contains itself.
const maxDepth = 12

// fill sets all that JSON sees of v. Each value comes from its path alone, so a
// new field changes no other.
func fill(v reflect.Value, path string, depth int) {
	n := uint64(crc32.ChecksumIEEE([]byte(path)))
	switch v.Type() {
	case reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(n), 123456789).UTC()))
		return
	case reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(netip.AddrFrom4([4]byte{192, 0, 2, byte(n)})))
		return
	}
	switch kind := v.Kind(); {
	case depth > maxDepth:
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Int64: // beyond what a float64 holds
		v.SetInt(int64(1<<53 + n | 1))
	case kind == reflect.Uint64:
		v.SetUint(1<<53 + n | 1)
	case v.CanInt():
		v.SetInt(int64(1 + n%127))
	case v.CanUint():
		v.SetUint(1 + n%255)
	case v.CanFloat():
		v.SetFloat(float64(n%100) + 0.25)
	case kind == reflect.String:
		v.SetString(strconv.FormatUint(n, 36))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, depth+1)
	case kind == reflect.Slice, kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			fill(v.Index(i), path+strconv.Itoa(i), depth+1)
		}
	case kind == reflect.Map:
		key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, path+" key", depth+1)
		fill(elem, path, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, elem)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.Tag.Get("json") != "-" && (f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct) {
				fill(v.Field(i), path+"."+f.Name, depth+1)
			}
		}
	default:
		panic("golden: " + path + " is " + v.Type().String() + ", which JSON cannot read back")
	}
}
