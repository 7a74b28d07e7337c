package library

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"reflect"

	"anteroom/service/api"
	"anteroom/service/internal/domain/repository"
)

// Stamp is a short text that changes whenever something happens in one of the repositories.
func Stamp(all []*repository.Access) string {
	digest := sha256.New()
	for _, a := range all {
		end, _, _ := eventsAfter(a, api.Page{Cursor: Now}) // one that cannot be read has a stamp too
		digest.Write([]byte(end.Next + string(a.Repo.State())))
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

// AwaitChange returns a Stamp that differs from since, or since once ctx has ended.
func AwaitChange(ctx context.Context, all []*repository.Access, since string) (string, error) {
	cases := []reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ctx.Done())}}
	for _, a := range all {
		release, err := a.Hold()
		if err != nil {
			return since, err
		}
		defer release()
		cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(a.Repo.Changed())})
	}
	if now := Stamp(all); now != since {
		return now, nil
	}
	reflect.Select(cases)
	return Stamp(all), nil
}
