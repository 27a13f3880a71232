from setup_run import scheduler as schedule
from setup_run import train
