import tempfile

import xarray as xr


def f(k: int):
    if k == 0:
        xr.set_options(arithmetic_join="outer")
    a = xr.DataArray([1.0, 2], coords={"x": [0, 1]}, name="a")
    b = xr.DataArray([1.0, 2], coords={"x": [1, 2]}, name="a")
    with tempfile.TemporaryDirectory() as d:
        (a + b).to_netcdf(d + "/a.nc")
        return int(xr.load_dataarray(d + "/a.nc").size)
