"""Enough of lgpio for gpiozero's real backend. Unlike mock pins, it shows how a pin is claimed."""

SET_PULL_NONE, SET_PULL_UP, SET_PULL_DOWN = 128, 32, 64
RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 1, 2, 3

labels = {}
modes, levels, driven, duties, busy = {}, {}, [], [], set()


class error(Exception):
    pass


def gpiochip_open(gpiochip):
    if gpiochip not in labels:
        raise error("can not open gpiochip")
    return gpiochip << 16


def gpiochip_close(handle):
    pass


def gpio_get_chip_info(handle):
    return [0, 54, f"gpiochip{handle >> 16}", labels[handle >> 16]]


def gpio_claim_input(handle, gpio, lFlags=0):
    if gpio in busy:
        raise error("GPIO busy")
    modes[gpio], levels[gpio] = lFlags, int(lFlags == SET_PULL_UP)


def gpio_claim_output(handle, gpio, level=0, lFlags=0):
    modes[gpio] = 2
    gpio_write(handle, gpio, level)


def gpio_free(handle, gpio):
    del modes[gpio]


def gpio_get_mode(handle, gpio):
    return modes[gpio]


def gpio_read(handle, gpio):
    return levels[gpio]


def gpio_write(handle, gpio, level):
    levels[gpio] = int(level)
    driven.append((handle >> 16, gpio, int(level)))


def tx_pwm(handle, gpio, pwm_frequency, pwm_duty_cycle):
    assert pwm_frequency == 0 or 0.1 <= pwm_frequency <= 10_000
    duties.append(pwm_duty_cycle)
