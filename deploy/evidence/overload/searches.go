package overload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"anteroom/service/api"
	"anteroom/service/client"
)

const exportFiles = 10

// export is a CSV file that is nearly all ids, no two alike. It returns the last one too.
func export(number, size int) (file api.FileEdit, lastID string) {
	random := rand.New(rand.NewPCG(3, uint64(number)))
	text := []byte("order,customer,article,shipment,cents\n")
	for len(text) < size {
		for range 4 {
			lastID = fmt.Sprintf("%012x", random.Uint64()>>16)
			text = append(text, lastID+","...)
		}
		text = fmt.Appendf(text, "%d\n", random.IntN(1e5))
	}
	return client.Edit(fmt.Sprintf("docs/orders-%02d.csv", number), text), lastID
}

func searches(ctx context.Context, s *Sender) (round, error) {
	var files [exportFiles]api.FileEdit
	var ids [exportFiles]string
	for i := range files {
		files[i], ids[i] = export(i, s.size(20e6)/exportFiles)
	}
	var requests []request
	for tenant := range busyTenants {
		r := s.admin.Repository(busyTenant(tenant), "search")
		if err := s.land(ctx, r, files[:]...); err != nil {
			return nil, err
		}
		// Each looks in another file, so that an index of only some files is noticed.
		i := tenant * (exportFiles - 1) / (busyTenants - 1)
		requests = append(requests, func(ctx context.Context) error {
			found, err := r.Search(ctx, ids[i], "", api.Page{})
			if err == nil && (len(found.Results) != 1 || found.Results[0].Path != files[i].Path || !strings.Contains(found.Results[0].Snippet, ids[i])) {
				err = fmt.Errorf("a search for the last id of %s gave %d results, and not that line alone", files[i].Path, len(found.Results))
			}
			return err
		})
	}
	return repeat(busyTenants, requests...), nil
}
