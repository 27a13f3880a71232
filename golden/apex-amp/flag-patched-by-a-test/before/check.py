from unittest import mock

import function

with mock.patch("function.HAS_APEX", False):
    function.train([])
