module hot

go 1.22
